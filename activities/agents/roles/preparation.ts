import { join } from 'node:path';
import { tasksOf } from '../../../domain/attempt/attempt.ts';
import { progressEntriesOf } from '../../../domain/attempt/memory.ts';
import type { Usage } from '../../../domain/run/spending/usage.ts';
import { shorten } from '../../../domain/text.ts';
import { replaceFile } from '../../../workspace/files.ts';
import { locationOf } from '../../checks/project-command.ts';
import type { Job } from '../../context.ts';
import type { RequestOf } from '../../contract.ts';
import { answerFile } from '../prompts/attempt-files.ts';
import { summaryFile } from '../prompts/memory.ts';
import { render } from '../prompts/render.ts';
import { fillTemplate, type Prompt } from '../prompts/template.ts';
import { runReadOnlyAgent } from '../read-only.ts';
import { usageIn } from '../transcripts/files.ts';

const MAX_ANSWER_CHARACTERS = 6000;

/** Any failure is ignored. The builder can work without the result, and reports a provider's failure itself. */
export async function runPreparationStep(
  job: Job,
  { input, step: preparationStep }: RequestOf<'runPreparationStep'>,
): Promise<{ usage: Usage }> {
  const { run } = job;
  const attempt = locationOf(run, input.key);
  const location = {
    ...attempt,
    owner: `${attempt.owner}/${preparationStep}`,
    folder: join(attempt.folder, preparationStep),
  };
  const askAgent = async (role: 'plan' | 'summarize', prompt: () => Promise<Prompt>): Promise<string> => {
    const { answer, completed } = await runReadOnlyAgent(job, { role, input, location, prompt }, input.base);
    return completed ? shorten(answer.trim(), MAX_ANSWER_CHARACTERS) : '';
  };

  if (preparationStep === 'approach') {
    const view = { ids: tasksOf(input).map(({ id }) => id) };
    const approach = await askAgent('plan', () => render(run, 'approach', input, view));
    if (approach) replaceFile(answerFile(location.folder), approach);
    return { usage: usageIn(location.folder) };
  }

  const { window } = run.spec.memory;
  const older = progressEntriesOf((await run.planAt(input.base)).documents.progress ?? '').slice(0, -window);
  const { text: earlier = '', entries = 0 } = summaryFile(run).read() ?? {};
  // Update the summary once for each `window` new entries, rather than after every task.
  if (older.length - entries >= window) {
    const fresh = older.slice(entries).join('\n').slice(-100_000);
    const text = await askAgent('summarize', async () =>
      fillTemplate(run, 'summary', { earlier, entries: fresh }),
    );
    summaryFile(run).write({ version: 1, text: text || earlier, entries: older.length });
  }
  return { usage: usageIn(location.folder) };
}
