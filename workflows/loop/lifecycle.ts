import { CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import { endingEvent } from '../../domain/reporting/run-events.ts';
import { withNoActiveAgents } from '../../domain/run/state.ts';
import { type Ending, STOPPED } from '../../domain/run/stop-reason.ts';
import { announce } from './hooks.ts';
import type { Run } from './run.ts';

/** Short histories replay quickly after a crash, and are easy to read. */
const EVENTS_PER_HISTORY = 1000;
/** A workflow cannot continue as new while its agents work. Below the server's warning, it lets them run out. */
const EVENTS_WITH_AGENTS = 8000;
/** A run that waits for a person keeps a worker and a server alive, so it does not wait for ever. */
const LONGEST_WAIT_MS = 7 * 86_400_000;

export function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > EVENTS_PER_HISTORY;
}

export function historyIsFull(): boolean {
  return workflowInfo().historyLength > EVENTS_WITH_AGENTS;
}

/** Returns whether a signal ended the wait. */
async function wait(run: Run, ms: number): Promise<boolean> {
  await announce(run);
  return condition(() => run.nudged, Math.max(ms, 1));
}

/** Until a signal arrives, or until the given time. Returns an ending if that was too long in coming. */
export async function sleepUntil(run: Run, until: number | null): Promise<Ending | undefined> {
  if (until === null && run.state.active.length > 0) {
    await announce(run);
    await condition(() => run.nudged);
    return undefined;
  }
  const nudged = await wait(run, until === null ? LONGEST_WAIT_MS : until - Date.now());
  return nudged || until !== null ? undefined : { ...STOPPED, message: 'Stopped after a week on pause.' };
}

/** Tells why the run needs a person, and stays open for one. Returns an ending if it is to close after all. */
export async function awaitPerson(run: Run, ending: Ending): Promise<Ending | undefined> {
  conclude(run, ending);
  if (!(await wait(run, LONGEST_WAIT_MS))) return { ...ending, reason: 'stopped' };
  // Without another look at the plan: what the user has done to it since belongs to the next run.
  return run.state.stopping && run.state.edits.length === 0 ? STOPPED : undefined;
}

export function conclude(run: Run, ending: Ending): void {
  const { state } = run;
  const event = endingEvent(ending, state, Date.now() - state.startedAt);
  const conclusion = `${state.sequence} ${ending.reason} ${ending.message}`;
  run.update(
    { ...withNoActiveAgents(state), halt: null, ending },
    conclusion === run.conclusion ? [] : [event],
  );
  run.conclusion = conclusion;
}

/** Before the workflow closes or continues as new. It drains the signals that arrive meanwhile, so the state handed on is the latest. */
export async function settle(run: Run, ending: Ending | undefined): Promise<void> {
  await CancellationScope.nonCancellable(() => announce(run));
  if (!ending && CancellationScope.current().consideredCancelled)
    run.update({ ...run.state, stopping: true });
}
