import { CancellationScope, continueAsNew, isCancellation } from '@temporalio/workflow';
import type { Verdict } from '../activities/contract.ts';
import { awaitsPerson, type Ending, STOPPED } from '../domain/ending.ts';
import { nextStep } from '../domain/next-step.ts';
import { projectChecked } from '../domain/transitions.ts';
import { perform, trusted } from './activities.ts';
import { attempt, diagnose } from './agents.ts';
import { announce } from './announce.ts';
import { withinTime } from './deadline.ts';
import { failureEnding } from './failure.ts';
import { awaitPerson, conclude, historyIsLong, settle, sleepUntil } from './lifecycle.ts';
import type { LoopInput } from './messages.ts';
import { Run } from './run.ts';
import { handleMessages } from './signals.ts';
import { sync, syncQuickly } from './sync.ts';

/** As a pipeline's child it does not end the run, but hands its state back. */
export type LoopResult = Ending & { handedBack?: LoopInput };

/** One run of a plan in one checkout. Cancelling it is `ralph stop --now`. */
export async function loop(input: LoopInput): Promise<LoopResult> {
  const run = new Run(trusted(input, "the workflow's input"));
  handleMessages(run);

  let ending: Ending | undefined;
  try {
    do ending = await advance(run);
    while (!ending && !historyIsLong());
  } catch (error) {
    ending = isCancellation(error) ? await stopNow(run) : failureEnding(error, run.state.sequence > 0);
  }
  const nested = run.state.pipeline !== null;
  if (ending && !nested) conclude(run, ending);
  await settle(run, ending);
  if (!ending) return continueAsNew<typeof loop>(run.toInput());
  return nested ? { ...ending, handedBack: run.toInput() } : ending;
}

/** Takes one step. Returns an ending when the workflow should close. */
async function advance(run: Run): Promise<Ending | undefined> {
  run.nudged = false;
  const { head, survey } = await sync(run);
  // After the sync, so that a hook finds landed work in the checkout.
  if (run.unannounced.length > 0) await announce(run);
  // A signal that came meanwhile may have outdated the sync.
  if (run.nudged) return undefined;
  if (CancellationScope.current().consideredCancelled) return STOPPED;

  const step = nextStep(run.state, survey, head, Date.now());
  switch (step.kind) {
    case 'check-project':
      await checkProject(run, head, step.closing);
      return undefined;
    case 'attempt':
      await attempt(run, step, head);
      return undefined;
    case 'diagnose':
      await diagnose(run, step, head);
      return undefined;
    case 'wait':
      return sleepUntil(run, step.until);
    case 'end': {
      // A pipeline goes on with what there is, and waits for the rest afterwards.
      const goesOn = run.state.pipeline !== null && step.ending.reason === 'set_aside';
      return awaitsPerson(step.ending) && !goesOn ? awaitPerson(run, step.ending) : step.ending;
    }
  }
}

async function checkProject(run: Run, commit: string, closing: boolean): Promise<void> {
  const summary = `Project check on ${commit.slice(0, 7)}`;
  const start = (): Promise<Verdict> => perform('checkProject', summary, { runId: run.state.runId, commit });
  // The check that closes a finished plan is worth more than the deadline.
  const verdict = await (closing ? run.during(start()) : withinTime(run, start));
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
