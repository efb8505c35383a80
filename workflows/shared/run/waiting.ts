import { withNoActiveAgents } from '../../../domain/run/state.ts';
import { STOP_REQUESTED, type StopReason } from '../../../domain/run/stop-reason.ts';
import { runStoppedEvent } from '../../../domain/run/workflow-events.ts';
import { announce } from './announce.ts';
import type { Run } from './run.ts';

/** An open run keeps a worker and a server alive, so it does not wait for a person for ever. */
const LONGEST_WAIT_MS = 7 * 86_400_000;

/**
 * Sleeps until the run is woken, or until the given time. While agents are active, `isOver` ends the sleep too.
 * Returns a stop reason if a pause has lasted too long.
 */
export async function sleepUntil(
  run: Run,
  until: number | null,
  isOver?: () => boolean,
): Promise<StopReason | undefined> {
  await announce(run);
  const isBusy = run.state.active.length > 0;
  run.hasWaited ||= run.state.paused && !isBusy;
  if (isBusy) await run.sleep(until === null ? undefined : until - Date.now(), isOver);
  else if (until !== null) await run.sleep(until - Date.now());
  else if (!(await run.sleep(LONGEST_WAIT_MS))) return { code: 'pause_expired', reason: 'stopped' };
  return undefined;
}

/** Reports why the run needs a person, and stays open for a command. Returns a stop reason if the run should close. */
export async function awaitPerson(run: Run, stopReason: StopReason): Promise<StopReason | undefined> {
  recordStop(run, stopReason);
  run.hasWaited = true;
  await announce(run);
  if (!(await run.sleep(LONGEST_WAIT_MS))) return { ...stopReason, reason: 'stopped' };
  // Stop without another sync: the user's edits to the plan since then belong to the next run.
  return run.state.stopping && run.state.edits.length === 0 ? STOP_REQUESTED : undefined;
}

export function recordStop(run: Run, stopReason: StopReason): void {
  const { state } = run;
  const identity = JSON.stringify([state.sequence, stopReason]);
  const events = identity === run.lastReportedStop ? [] : [runStoppedEvent(state, stopReason, Date.now())];
  run.update({ ...withNoActiveAgents(state), pendingStop: null, stopReason }, events);
  run.lastReportedStop = identity;
}
