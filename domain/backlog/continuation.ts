import type { RunProgress } from '../follow/observation.ts';
import type { Command } from '../run/commands.ts';

/** The commands with which an issue's pipeline continues. `answer` is what people have written since it stopped. */
export function commandsToContinue(
  { setAside, state }: RunProgress,
  answer: { id: number; text: string } | null,
): Command[] {
  // A pipeline that has no plan yet gets the answer as a part of its objective.
  if (!answer || !setAside) return [];
  if (setAside.length > 0) return setAside.map((taskId) => ({ kind: 'requeue', taskId, hint: answer.text }));
  if (state !== 'stuck' && state !== 'done') return [];
  const id = `comment-${answer.id}`;
  const add = { id, title: 'Do what the latest comments on the issue ask for', notes: answer.text };
  return [{ kind: 'edit_plan', edits: [{ taskId: id, add }] }];
}
