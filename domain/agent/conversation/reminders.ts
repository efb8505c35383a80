import type { Reminder } from './entries.ts';
import type { ConversationLimits } from './moves.ts';
import type { ConversationState } from './state.ts';

const REMINDER_TEXTS: Record<Reminder, string> = {
  empty: 'Your reply was empty. Call a tool, or give your answer.',
  cut: 'Your reply was cut off at the output limit. Give it again, more briefly; write a large file in parts.',
  last: 'This is your last turn. Finish now with what you have.',
  reason:
    'The last attempts have failed in the same way. Stop and reason: what do the errors say, and which of your assumptions is wrong? Read the code as it is now, then try something else.',
  edit: 'You have read for several turns and changed nothing. If the task needs a change, make it now with edit_file or write_file; if it is a question, answer it.',
  test: 'You have made several edits without testing. Call run_test before you edit more.',
};

/** Returns the reminder to give the model before its next turn, if one is due. */
export function reminderFor(
  { requestState, turn }: ConversationState,
  { maxTurns, readOnly }: ConversationLimits,
): { kind: Reminder; text: string } | undefined {
  const due: [Reminder, boolean][] = [
    ['empty', requestState.emptyReplies > 0],
    ['cut', !!turn?.cut],
    ['reason', requestState.failedEdits >= 3 || requestState.failedTests >= 2],
    ['last', requestState.turns > 0 && requestState.turns === maxTurns - 1],
    ['test', requestState.untestedEdits >= 5],
    ['edit', !readOnly && requestState.readingTurns >= 6],
  ];
  const [kind] = (!requestState.reminded && due.find(([, is]) => is)) || [];
  return kind && { kind, text: REMINDER_TEXTS[kind] };
}
