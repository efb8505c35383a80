import { answerFile } from '../../activities/agents/prompts/attempt-files.ts';
import { feedbackFile } from '../../activities/checks/project-command.ts';
import type { AttemptKey } from '../../domain/attempt/attempt.ts';
import { closingWords } from '../../domain/attempt/builder-report.ts';
import type { DeadLetter } from '../../domain/reporting/dead-letter-view.ts';
import { recordOf } from '../../domain/run/state.ts';
import { shorten } from '../../domain/text.ts';
import { failureLines } from '../../domain/verification/checks/excerpt.ts';
import { readText } from '../../workspace/files.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { JournalReader } from '../../workspace/store/run-files/journal.ts';
import { RunFiles } from '../../workspace/store/run-files/layout.ts';
import { findDeadLetter } from './run/recovery.ts';
import { requireRun } from './status/watch.ts';

const MAX_LINES = 8;
const MAX_LINE_CHARACTERS = 400;

/** A task that is set aside, with what its last attempt left in the run's files. */
export interface SetAsideTask extends DeadLetter {
  /** The command that failed, and the lines of its output that say why. */
  output: string | null;
  /** The end of the builder's last message. */
  lastWords: string | null;
}

const joined = (lines: readonly string[]): string | null =>
  lines.map((line) => shorten(line, MAX_LINE_CHARACTERS)).join('\n') || null;
const linesOf = (text: string): string[] => text.split('\n').filter((line) => line.trim() !== '');

/** Feedback is an optional heading, then `$ command` and its output. A gate or a reviewer has only words. */
export function keyLinesOf(feedback: string): string | null {
  const lines = linesOf(feedback);
  const start = lines.findIndex((line) => line.startsWith('$ '));
  if (start < 0) return joined(lines.slice(0, MAX_LINES));
  const output = lines.slice(start + 1);
  const shown = output.length <= MAX_LINES ? output : failureLines(output.join('\n')).slice(0, MAX_LINES);
  return joined([lines[start] ?? '', ...shown]);
}

/** A builder that crashed or timed out gave no answer, but the journal has what it said until then. */
function lastTextOf(journal: string, { taskId, sequence }: AttemptKey): string {
  const said: string[] = [];
  let building = false;
  for (const event of new JournalReader(journal, { taskId }).read()) {
    if (event.event === 'iteration') building = event.n === sequence;
    else if (event.event === 'reviewing' || event.event === 'iteration_done') building = false;
    else if (event.event === 'text' && building && said.push(event.text) > MAX_LINES) said.shift();
  }
  return said.join('\n');
}

export async function explainSetAside(checkout: Checkout, name: string): Promise<SetAsideTask> {
  const letter = await findDeadLetter(checkout, name);
  const { spec, snapshot } = requireRun(checkout);
  const key = recordOf(snapshot.state, letter.taskId)?.history.at(-1)?.key;
  if (!key) return { ...letter, output: null, lastWords: null };
  const files = new RunFiles(checkout, { ...spec, runId: key.runId });
  const folder = files.attempt(key);
  const answer = readText(answerFile(folder)) || lastTextOf(files.journal, key);
  return {
    ...letter,
    output: keyLinesOf(readText(feedbackFile(folder, letter.taskId)) ?? ''),
    lastWords: joined(linesOf(closingWords(mask(answer))).slice(-MAX_LINES)),
  };
}
