import { CancellationScope, sleep } from '@temporalio/workflow';
import type { ScheduleResult, SyncRequest, SyncResult } from '../../activities/contract.ts';
import { freeSlot, recordOf } from '../../domain/run/state.ts';
import {
  branchSynced,
  checkFound,
  editsWritten,
  landingsDropped,
  projectChecked,
  withOutdatedAgentsCancelled,
  withSchedule,
} from '../../domain/run/transitions.ts';
import { setAsideEvents } from '../../domain/run/workflow-events.ts';
import { schedulingInput } from '../../domain/scheduling/schedule-snapshot.ts';
import { listed, oneLine } from '../../domain/text.ts';
import { branch, commands } from '../shared/activities.ts';
import { cancelWhen } from '../shared/cancellation.ts';
import type { Run } from '../shared/run/run.ts';

/** How long `ralph stop --now` waits for a git hook or a signing prompt. */
const LAST_SYNC_TIMEOUT_MS = 3000;

/** Takes in the user's plan edits and commits, writes the run's own edits, and delivers landed work. */
export async function sync(run: Run): Promise<ScheduleResult> {
  const synced = await syncWithoutRebase(run);
  if (synced) return synced;
  const request = { ...syncRequest(run), slot: freeSlot(run.state) };
  return applySync(run, request, await run.during(commands.rebaseAndSync(request)));
}

/** Reads what can start, and changes nothing in git. Tasks with unwritten edits are left out. */
export async function readSchedule(run: Run): Promise<ScheduleResult> {
  const request = syncRequest(run);
  const busy = [...request.busy, ...request.edits.map(({ taskId }) => taskId)];
  const result = await branch.readSchedule({ ...request, busy });
  run.update(withSchedule(run.state, result.schedule));
  return result;
}

/** Delivers work that landed just before a cancellation. Gives up after a short timeout. */
export function syncBeforeStopping(run: Run): Promise<void> {
  return CancellationScope.nonCancellable(async () => {
    const synced = await cancelWhen([() => sleep(LAST_SYNC_TIMEOUT_MS)], () => syncWithoutRebase(run));
    if (!synced)
      run.update({
        ...run.state,
        undelivered: { code: synced === null ? 'needs_rebase' : 'sync_interrupted' },
      });
  });
}

/** Null if the user has new commits, on which the run's work must first be rebased. */
async function syncWithoutRebase(run: Run): Promise<SyncResult | null> {
  const request = syncRequest(run);
  const result = await branch.syncPlan(request);
  return 'needsRebase' in result ? null : applySync(run, request, result);
}

function syncRequest({ state, hasWaited }: Run): SyncRequest {
  const { runId, counts, edits, project, active } = state;
  return {
    ...schedulingInput(state),
    runId,
    edits,
    first: counts === null,
    afterWait: hasWaited,
    greenAt: project.check === 'green' ? project.checkedAt : null,
    activeSequences: active.map(({ key }) => key.sequence),
  };
}

function applySync(run: Run, { edits }: SyncRequest, result: SyncResult): SyncResult {
  const { head, schedule, unedited, undelivered } = result;
  run.hasWaited = false;
  let state = branchSynced(run.state, head);
  if (result.hasProjectCheck) state = checkFound(state);
  if (result.dropped) state = landingsDropped(state, result.dropped);
  if (result.stillGreen) state = projectChecked(state, head, true);
  state = withOutdatedAgentsCancelled(withSchedule(state, schedule), schedule);
  state = editsWritten(state, edits.length, unedited);
  run.update(
    { ...state, undelivered },
    unedited.flatMap((id) => setAsideEvents(recordOf(state, id))),
  );
  if (result.unknownTaskIds?.length)
    run.reportIgnored(
      `The plan has no task ${oneLine(listed(result.unknownTaskIds), 200)}, so nothing was changed.`,
    );
  // The schedule may offer a task that has just been set aside, so start a new pass.
  run.woken ||= unedited.length > 0;
  return result;
}
