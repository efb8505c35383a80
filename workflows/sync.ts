import type { SyncRequest, SyncResult } from '../activities/contract.ts';
import { setAsideEvents } from '../domain/narration.ts';
import { isMarkedBlocked } from '../domain/record.ts';
import { type RunState, recordOf } from '../domain/run-state.ts';
import { checkFound, surveyed } from '../domain/transitions.ts';
import { perform, performLocally } from './activities.ts';
import type { Run } from './run.ts';

export async function sync(run: Run): Promise<SyncResult> {
  const synced = await syncQuickly(run);
  if (synced) return synced;
  const request = syncRequest(run.state);
  return noteSync(
    run,
    request,
    await run.during(perform('rebaseAndSync', 'Rebase on your new commits', request)),
  );
}

/** Undefined when the user has made commits that the run's work must first be rebased on. */
export async function syncQuickly(run: Run): Promise<SyncResult | undefined> {
  const request = syncRequest(run.state);
  const result = await performLocally('syncPlan', 'Read the plan, hand over landed work', request);
  return 'needsRebase' in result ? undefined : noteSync(run, request, result);
}

function syncRequest({ runId, counts, records, edits, project }: RunState): SyncRequest {
  const held = records.map((record) => {
    const { taskId, fingerprint, setAside } = record;
    return { taskId, fingerprint, setAside, marked: isMarkedBlocked(record) };
  });
  return { runId, first: counts === null, held, edits, projectCheck: project.check };
}

function noteSync(run: Run, { edits }: SyncRequest, result: SyncResult): SyncResult {
  const state = surveyed(
    result.hasProjectCheck ? checkFound(run.state) : run.state,
    result.survey,
    edits.length,
    result.unedited,
  );
  run.update(
    { ...state, undelivered: result.undelivered },
    result.unedited.flatMap((id) => setAsideEvents(recordOf(state, id))),
  );
  // The survey may have chosen one of those very tasks.
  run.nudged ||= result.unedited.length > 0;
  return result;
}
