// Follows work that has been handed in until it has landed or been refused.
import type { StampedEvent } from '../../../domain/reporting/events.ts';
import type { Status, TaskView } from '../../../domain/reporting/status.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { isApprovable } from '../format/details.ts';
import { stop } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { watchRun } from '../status/watch.ts';
import { awaitsReviewInEditor } from './find-task.ts';
import type { HandedIn } from './hand-in.ts';
import { closeTaskFolder, hasConflict } from './take-over.ts';

export interface Verdict {
  /** `unjudged`: the run ended before it had judged the work. */
  outcome: 'landed' | 'refused' | 'unjudged' | 'awaits_review';
  task: TaskView | undefined;
  status: Status;
  /** Why the run has ended. Null if it goes on. */
  ending: Status['ending'];
  /** The work in the task's folder conflicts with what has landed since. */
  conflicts: boolean;
  /** A person can land the work although it was refused. */
  approvable: boolean;
}

/** Passes the events of the verification to `show`. Ends a run that was started only for this work. */
export async function awaitVerdict(
  checkout: Checkout,
  { taskId, since, ownRun, folder, noReviewer }: HandedIn,
  { say, show }: { say: Say; show(events: StampedEvent[]): void },
): Promise<Verdict> {
  const hidden = ['iteration', 'set_aside', ...(noReviewer ? ['reviewing', 'review'] : [])];
  let [judged, landed] = [false, false];
  for await (const { events, status, state, ending } of watchRun(checkout, { outputSince: since })) {
    const fresh = events.filter(
      (event) =>
        event.timestamp >= since &&
        !hidden.includes(event.event) &&
        // An open run also works on other tasks.
        (ownRun || ('taskId' in event && event.taskId === taskId)),
    );
    show(fresh);
    judged ||= fresh.some((event) => event.event === 'iteration_done' && event.taskId === taskId);
    const task = status.tasks.find(({ id }) => id === taskId);
    // Events are written before the state, so the status may not show the landing yet.
    landed ||=
      task?.status === 'done' ||
      fresh.some((event) => event.event === 'iteration_done' && event.landed.includes(taskId));
    const verdict = (outcome: Verdict['outcome']): Verdict => ({
      outcome,
      task,
      status,
      ending: ending ?? null,
      conflicts: !!folder && hasConflict(state, taskId),
      approvable: isApprovable(state, taskId),
    });
    // The chat that handed the work in must not review it, so waiting here could last for a day.
    if (!ending && !judged && awaitsReviewInEditor(checkout, taskId)) return verdict('awaits_review');
    // After a refusal, wait for the state that has its cause.
    if (!ending && (ownRun || !judged || (!landed && task?.status === 'running'))) continue;

    if (ownRun) await stop(checkout, say, false);
    if (landed) closeTaskFolder(checkout, taskId);
    return verdict(landed ? 'landed' : judged ? 'refused' : 'unjudged');
  }
  throw new Error('The run was followed to its end, but has no ending.');
}
