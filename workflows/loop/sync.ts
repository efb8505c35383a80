import type { SyncRequest, SyncResult } from '../../activities/contract.ts';
import { isMarkedBlocked, mustWorkAlone } from '../../domain/attempt/task-record.ts';
import { checkFound, projectChecked, withSchedule } from '../../domain/attempt/transitions.ts';
import { setAsideEvents } from '../../domain/reporting/run-events.ts';
import { freeSlot, type RunState, recordOf } from '../../domain/run/state.ts';
import { freeSlotCount } from '../../domain/scheduling/next-step.ts';
import { perform, performLocally } from '../shared/activities.ts';
import type { Run } from './run.ts';

/** While an attempt is `landing`, the branch is its own, and the plan is only read. */
export async function sync(run: Run, landing: boolean): Promise<Pick<SyncResult, 'head' | 'schedule'>> {
  if (landing) {
    const request = syncRequest(run.state);
    const busy = [...request.busy, ...request.edits.map(({ taskId }) => taskId)];
    const result = await performLocally('surveyPlan', 'Read the plan', { ...request, busy });
    run.update(withSchedule(run.state, result.schedule, 0, [], true));
    return result;
  }
  const synced = await syncQuickly(run);
  if (synced) return synced;
  const request = syncRequest(run.state);
  return noteSync(
    run,
    request,
    await run.during(
      perform('rebaseAndSync', 'Rebase on your new commits', { ...request, slot: freeSlot(run.state) }),
    ),
  );
}

/** Undefined when the user has made commits that the run's work must first be rebased on. */
export async function syncQuickly(run: Run): Promise<SyncResult | undefined> {
  const request = syncRequest(run.state);
  const result = await performLocally('syncPlan', 'Read the plan, hand over landed work', request);
  return 'needsRebase' in result ? undefined : noteSync(run, request, result);
}

function syncRequest(state: RunState): SyncRequest {
  const { runId, counts, records, edits, project, active, limits } = state;
  const held = records.map((record) => {
    const { taskId, fingerprint, setAside, contested: files } = record;
    return {
      taskId,
      fingerprint,
      setAside,
      files,
      alone: mustWorkAlone(record),
      marked: isMarkedBlocked(record),
    };
  });
  return {
    runId,
    held,
    edits,
    first: counts === null,
    projectCheck: project.check,
    greenAt: project.check === 'green' ? project.checkedAt : null,
    busy: active.flatMap(({ key, companions }) => [key.taskId, ...companions]),
    parallel: limits.parallel,
    freeSlots: freeSlotCount(state),
  };
}

function noteSync(run: Run, { edits }: SyncRequest, result: SyncResult): SyncResult {
  const known = result.hasProjectCheck ? checkFound(run.state) : run.state;
  const state = withSchedule(
    result.stillGreen ? projectChecked(known, result.head, true) : known,
    result.schedule,
    edits.length,
    result.unedited,
    false,
  );
  run.update(
    { ...state, undelivered: result.undelivered },
    result.unedited.flatMap((id) => setAsideEvents(recordOf(state, id))),
  );
  // The survey may have chosen one of those very tasks.
  run.nudged ||= result.unedited.length > 0;
  return result;
}
