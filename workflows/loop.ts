import {
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import type { Verdict } from '../activities/contract.ts';
import { awaitsPerson, type Ending, STOPPED } from '../domain/ending.ts';
import { endingEvent } from '../domain/narration.ts';
import { nextStep } from '../domain/next-step.ts';
import { projectChecked } from '../domain/transitions.ts';
import { perform, trusted } from './activities.ts';
import { attempt, diagnose } from './agents.ts';
import { announce } from './announce.ts';
import { withinTime } from './deadline.ts';
import { failureEnding } from './failure.ts';
import type { LoopInput } from './messages.ts';
import { Run } from './run.ts';
import { handleMessages } from './signals.ts';
import { sync, syncQuickly } from './sync.ts';

/** Short histories replay quickly after a crash, and are easy to read. */
const EVENTS_PER_HISTORY = 1000;
/** A run that waits for a person keeps a worker and a server alive, so it does not wait for ever. */
const LONGEST_WAIT_MS = 7 * 86_400_000;

/** One run of a plan in one checkout. Cancelling it is `ralph stop --now`. */
export async function loop(input: LoopInput): Promise<Ending> {
  const run = new Run(trusted(input, "the workflow's input"));
  handleMessages(run);

  let ending: Ending | undefined;
  try {
    do ending = await advance(run);
    while (!ending && !historyIsLong());
  } catch (error) {
    ending = isCancellation(error) ? await stopNow(run) : failureEnding(error, run.state.sequence > 0);
  }
  if (ending) conclude(run, ending);
  // Publishing drains the signals that arrive meanwhile, so the state handed on is the latest.
  await CancellationScope.nonCancellable(() => announce(run));
  if (!ending && CancellationScope.current().consideredCancelled)
    run.update({ ...run.state, stopping: true });
  return ending ?? continueAsNew<typeof loop>(run.toInput());
}

function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > EVENTS_PER_HISTORY;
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
    case 'wait': {
      const nudged = await wait(run, step.until === null ? LONGEST_WAIT_MS : step.until - Date.now());
      return nudged || step.until !== null
        ? undefined
        : { ...STOPPED, message: 'Stopped after a week on pause.' };
    }
    case 'end':
      if (!awaitsPerson(step.ending)) return step.ending;
      conclude(run, step.ending);
      if (!(await wait(run, LONGEST_WAIT_MS))) return { ...step.ending, reason: 'stopped' };
      // Without another look at the plan: what the user has done to it since belongs to the next run.
      return run.state.stopping && run.state.edits.length === 0 ? STOPPED : undefined;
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

/** Returns whether a signal ended the wait. */
async function wait(run: Run, ms: number): Promise<boolean> {
  await announce(run);
  return condition(() => run.nudged, Math.max(ms, 1));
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

function conclude(run: Run, ending: Ending): void {
  const { state } = run;
  const event = endingEvent(ending, state, Date.now() - state.startedAt);
  const conclusion = `${state.sequence} ${ending.reason} ${ending.message}`;
  run.update({ ...state, active: null, ending }, conclusion === run.conclusion ? [] : [event]);
  run.conclusion = conclusion;
}
