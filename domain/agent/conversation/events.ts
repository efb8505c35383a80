import { describeUsage, type Usage } from '../../run/spending/usage.ts';
import { grouped, oneLine, plural } from '../../text.ts';
import type { CopiedSecrets, FileDiff, RequestOutcome, RequestUndo, TranscriptEntry } from './entries.ts';
import { targetOf } from './tools.ts';

/** A conversation event as shown to users and scripts. */
export type ChatEvent =
  | { event: 'request' | 'text' | 'answer' | 'nudge'; text: string }
  | { event: 'tool'; name: string; target: string; input: string }
  | { event: 'tool_result'; failed: boolean; output: string; ranCommand?: boolean; diffs?: FileDiff[] }
  | { event: 'question'; text: string; confirms: boolean; writesGit?: boolean }
  | { event: 'notice'; message: string }
  | {
      event: 'ended';
      outcome: RequestOutcome['kind'];
      message: string;
      answer: string;
      usage: Usage;
      undo?: RequestUndo;
    };

export function describeOutcome(outcome: RequestOutcome): string {
  switch (outcome.kind) {
    case 'done':
      return 'Done';
    case 'finished':
      return 'Answered, with nothing changed or checked';
    case 'gave_up':
      return 'The agent gave up';
    case 'asks':
      return 'The agent has a question';
    case 'stopped':
      return 'Interrupted';
    case 'over_budget':
      return 'The budget is spent';
    default:
      return outcome.reason.replace(/^the/, 'The').replace(/\.$/, '');
  }
}

function firstFew(items: readonly string[], count = items.length): string {
  const shown = items.slice(0, 8).map((item) => oneLine(item));
  return shown.join(', ') + (count > shown.length ? ` and ${count - shown.length} more` : '');
}

export const describeCopiedSecrets = (files: readonly CopiedSecrets[]): string =>
  `Secrets were copied to ${firstFew(files.map(({ path, names }) => `${path} (${firstFew(names)})`))}, which git does not ignore.`;

/** Says how to undo a request, and what cannot be undone. `command` is what the user should type. */
export function describeHowToUndo(
  { checkpoint, count, unsaved = { paths: [], count: 0 }, copiedSecrets }: RequestUndo,
  command = `ralph checkpoint revert ${checkpoint}`,
): string {
  const lost = unsaved.paths.filter((path) => path !== '.git');
  const movedHead = lost.length < unsaved.paths.length;
  const advice = [
    movedHead && 'The agent made a commit or switched branches, which only git can undo.',
    lost.length > 0 &&
      `The changes to ${firstFew(lost, unsaved.count - Number(movedHead))} cannot be undone, because ralph has no copy.`,
    unsaved.count < count && `Undo ${unsaved.count > 0 ? 'the rest' : 'it'} with \`${command}\`.`,
  ];
  const warning = copiedSecrets
    ? `\nWarning: ${describeCopiedSecrets(copiedSecrets)} Remove them before you commit.`
    : '';
  return advice.filter(Boolean).join(' ') + warning;
}

export const describeUndo = (undo: RequestUndo): string =>
  `Changed ${firstFew(undo.files, undo.count)}. ${describeHowToUndo(undo)}`;

export function chatEvents(entry: TranscriptEntry): ChatEvent[] {
  const notice = (message: string): ChatEvent[] => [{ event: 'notice', message }];
  switch (entry.type) {
    case 'request':
    case 'answer':
      return [{ event: entry.type, text: entry.text }];
    case 'nudge':
      return [
        { event: 'nudge', text: entry.text },
        ...(entry.kind === 'reason' ? notice('Switching to a reasoning pass.') : []),
      ];
    case 'reply':
      return entry.parts.flatMap((part): ChatEvent[] => {
        if (part.type !== 'call') return part.type === 'text' ? [{ event: 'text', text: part.text }] : [];
        const { name, input } = part;
        return [{ event: 'tool', name: oneLine(name, 60), target: oneLine(targetOf(input), 300), input }];
      });
    case 'result': {
      const { failed, output, ranCommand, diffs } = entry;
      return [
        { event: 'tool_result', failed, output, ranCommand, diffs },
        ...(entry.notice ? notice(entry.notice) : []),
      ];
    }
    case 'question':
      return [{ event: 'question', text: entry.text, confirms: entry.confirms, writesGit: entry.writesGit }];
    case 'notice':
      return notice(entry.text);
    case 'clear':
      return notice('The conversation is cleared. Your files are as they were.');
    case 'summary':
      return notice(
        `Summarised all but the last ${plural(entry.kept, 'turn')} in ${grouped(entry.text.length)} characters.`,
      );
    case 'setback':
      return notice(entry.overflow ? 'The context is full.' : `Trying again: ${entry.reason}`);
    case 'checkpoint':
      return notice(`Checkpoint ${entry.name}.`);
    case 'rewind':
      return notice(`Went back to the checkpoint ${entry.name}.`);
    case 'end': {
      const { outcome, answer, usage, undo } = entry;
      const message = outcome.kind === 'finished' && undo ? 'Answered' : describeOutcome(outcome);
      return [{ event: 'ended', outcome: outcome.kind, message, answer, usage, undo }];
    }
    default:
      return [];
  }
}

export function describeEvent(event: ChatEvent): string {
  switch (event.event) {
    case 'tool':
      return `tool: ${event.name} ${event.input}`;
    case 'tool_result':
      return `${event.failed ? 'error' : 'result'}: ${event.output}`;
    case 'notice':
      return `ralph: ${event.message}`;
    case 'ended':
      return `ended: ${event.message} (${describeUsage(event.usage)})${event.undo ? `\n${describeUndo(event.undo)}` : ''}`;
    default:
      return `${{ request: 'you', answer: 'you', text: 'agent', question: 'agent asks', nudge: 'ralph' }[event.event]}: ${event.text}`;
  }
}
