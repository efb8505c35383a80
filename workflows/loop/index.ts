import { CancellationScope, CancelledFailure, continueAsNew, isCancellation } from '@temporalio/workflow';
import type { CheckVerdict } from '../../activities/contract.ts';
import { projectChecked } from '../../domain/attempt/transitions.ts';
import { landingLockHeld } from '../../domain/merge-queue/queue.ts';
import { freeSlot } from '../../domain/run/state.ts';
import { awaitsPerson, type Ending, STOPPED } from '../../domain/run/stop-reason.ts';
import { freeSlotCount, type NextStep, nextStep } from '../../domain/scheduling/next-step.ts';
import { perform, trusted } from '../shared/activities.ts';
import { failureEnding } from '../shared/failure.ts';
import type { LoopInput } from '../shared/messages.ts';
import { ChildWorkflows } from './child-workflows.ts';
import { handleMessages } from './commands.ts';
import { withinTime } from './deadline.ts';
import { announce } from './hooks.ts';
import { awaitPerson, conclude, historyIsFull, historyIsLong, settle, sleepUntil } from './lifecycle.ts';
import { MergeQueue } from './merge-queue.ts';
import { Run } from './run.ts';
import { attempt, diagnose } from './start-work.ts';
import { sync, syncQuickly } from './sync.ts';

/** As a pipeline's child it does not end the run, but hands its state back. */
export type LoopResult = Ending & { handedBack?: LoopInput };

/** One run of a plan in one checkout. Cancelling it is `ralph stop --now`. */
export async function loop(input: LoopInput): Promise<LoopResult> {
  const run = new Run(trusted(input, "the workflow's input"));
  handleMessages(run);
  const team = new ChildWorkflows(run);
  const queue = new MergeQueue(run, team);

  let ending: Ending | undefined;
  try {
    do ending = await advance(run, team, queue);
    while (!ending && (run.state.active.length > 0 || !historyIsLong()));
    team.throwIfFailed();
  } catch (error) {
    await team.cancelAll();
    ending = isCancellation(error) ? await stopNow(run) : failureEnding(error, run.state.sequence > 0);
  }
  const nested = run.state.pipeline !== null;
  if (ending && !nested) conclude(run, ending);
  await settle(run, ending);
  if (!ending) return continueAsNew<typeof loop>(run.toInput());
  return nested ? { ...ending, handedBack: run.toInput() } : ending;
}

/** Does all that can be done now, and waits for a change. Returns an ending when the workflow should close. */
async function advance(run: Run, team: ChildWorkflows, queue: MergeQueue): Promise<Ending | undefined> {
  run.nudged = false;
  team.throwIfFailed();
  const landing = landingLockHeld(run.state);
  if (landing) await queue.extend();
  if (run.nudged) return undefined;
  const hiring = freeSlotCount(run.state) > 0 && !historyIsFull();
  if (landing && !hiring) return sleepUntil(run, null);

  const { head, schedule } = await sync(run, landing);
  if (landing && run.nudged) return undefined;
  // After the sync, so that a hook finds landed work in the checkout.
  if (run.unannounced.length > 0) await announce(run);
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('Stopped');
  const { project, queue: waiting } = run.state;
  // Whether a check that a task has just added binds the next is not known until it has been tried.
  if (waiting.length > 0 && project.check !== 'none' && project.checkedAt === null)
    await checkProject(run, head, false);
  if (!landing) await queue.advance(head);

  // A signal, or the end of an agent, may have outdated the survey.
  while (!run.nudged) {
    const full = run.state.active.length > 0 && historyIsFull();
    const step: NextStep = full
      ? { kind: 'wait', until: null }
      : nextStep(run.state, schedule, head, Date.now());
    if (step.kind === 'attempt') await attempt(run, team, step, head);
    else if (step.kind === 'diagnose') await diagnose(run, team, step, head);
    else if (step.kind === 'check-project') await checkProject(run, head, step.closing);
    else return step.kind === 'wait' ? sleepUntil(run, step.until) : end(run, step.ending);
    if (step.kind === 'check-project') break;
  }
  return undefined;
}

async function end(run: Run, ending: Ending): Promise<Ending | undefined> {
  // A pipeline goes on with what there is, and waits for the rest afterwards.
  const goesOn = run.state.pipeline !== null && ending.reason === 'set_aside';
  return awaitsPerson(ending) && !goesOn ? awaitPerson(run, ending) : ending;
}

async function checkProject(run: Run, commit: string, closing: boolean): Promise<void> {
  const summary = `Project check on ${commit.slice(0, 7)}`;
  const request = { runId: run.state.runId, slot: freeSlot(run.state), commit };
  const start = (): Promise<CheckVerdict> => perform('checkProject', summary, request);
  // The check that closes a finished plan is worth more than the deadline.
  const verdict = await run.during(closing ? start() : withinTime(run, start));
  if (!verdict) return;
  const { passed } = verdict;
  const message =
    'The project check fails as things stand. Until it passes, a task with a check of its own is held to that alone.';
  const redAtStart = !passed && run.state.project.checkedAt === null;
  run.update(
    projectChecked(run.state, commit, passed),
    redAtStart ? [{ event: 'warning', type: 'red', message }] : [],
  );
}

/** Work that landed just before the stop still reaches the user's branch. */
async function stopNow(run: Run): Promise<Ending> {
  if (run.state.ending) return STOPPED;
  run.update({ ...run.state, stopping: true });
  try {
    const synced = await syncQuickly(run);
    const undelivered = 'Landed work is still to be rebased on your new commits; `ralph resume` does that.';
    if (!synced) run.update({ ...run.state, undelivered });
    return STOPPED;
  } catch (error) {
    return failureEnding(error, true);
  }
}
