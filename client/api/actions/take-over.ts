// The actions with which the caller does a task itself.
import { listed } from '../../../domain/text.ts';
import { eventLines } from '../format/events.ts';
import { REVIEW_IN_NEW_CHAT } from '../handoff/find-task.ts';
import { type HandedIn, handIn } from '../handoff/hand-in.ts';
import { openTask } from '../handoff/take-over.ts';
import { awaitVerdict } from '../handoff/verdict.ts';
import { type ActionContext, action, taskId } from './action.ts';

const FILES_SHOWN = 30;

export const openTaskFolder = action(
  "Gives a folder with a task's unlanded work, set up and ready to run. No agent works on the task until it is requeued.",
  { taskId },
  async ({ checkout, say, cwd, origin }, input) => {
    const { taskId, path, conflicts, setupProblem } = await openTask(
      checkout,
      say,
      input.taskId,
      origin ?? cwd,
    );
    return [
      `The work of ${taskId} is in ${path}`,
      setupProblem,
      conflicts.length > 0 && `Resolve the conflict markers in ${listed(conflicts, FILES_SHOWN)}.`,
      'Edit the files there. Then land them with hand_in, or give the task back to an agent with requeue.',
    ]
      .filter(Boolean)
      .join('\n');
  },
);

/** Follows a hand-in until it has landed or been refused. Returns what happened, with any failing output. */
async function verdictOn({ checkout, say }: ActionContext, handed: HandedIn): Promise<string[]> {
  const { taskId } = handed;
  const lines: string[] = [];
  const { outcome, status, ending, conflicts } = await awaitVerdict(checkout, handed, {
    say,
    show(events) {
      const said = events.flatMap((event) => eventLines(event, {}));
      for (const line of said) say(line);
      lines.push(...said);
    },
  });
  if (outcome === 'awaits_review')
    return [...lines, `${taskId} has passed its checks, and waits for a review. ${REVIEW_IN_NEW_CHAT}`];
  if (outcome === 'landed') return [...lines, `${taskId} is done.`, status.undelivered ?? ''];
  const fix = conflicts ? 'Call open_task to merge what has landed, resolve the conflicts' : 'Fix that';
  const cause =
    outcome === 'unjudged' && ending ? `${ending.message} ${ending.next}` : `${fix}, then hand it in again.`;
  return [...lines, `${taskId} is not done. ${cause}`];
}

// This takes neither another check nor `noReview`, because the caller must not choose how its own work is judged.
export const handInTask = action(
  "Verifies a task's work, and lands it if it passes. The work is what is in the task's folder (see open_task), or else the staged changes in the checkout. This can take minutes.",
  { taskId },
  async (context, input) => {
    const handed = await handIn(context.checkout, { cwd: context.cwd }, input.taskId, context.say);
    const { taskId, overlap, files, leftOut } = handed;
    if (overlap) return `${taskId} is not done: ${overlap}.`;
    return [
      files.length > 0 && `Taken as the work of ${taskId}: ${listed(files, FILES_SHOWN)}.`,
      leftOut.length > 0 && `Left out, because they are not staged: ${listed(leftOut, FILES_SHOWN)}.`,
      ...(await verdictOn(context, handed)),
    ]
      .filter(Boolean)
      .join('\n');
  },
);
