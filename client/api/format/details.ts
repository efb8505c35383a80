// Like index.ts, but for the details of reviews, pipelines, chats and live runs. These are in a module of
// their own so that `ralph status` does not load them.

import { approvalOf } from '../../../domain/recovery/remediation.ts';
import { SHARED_PREFIX } from '../../../domain/remote/lease.ts';
import type { RunEvent } from '../../../domain/reporting/events.ts';
import { toRunEvent } from '../../../domain/reporting/text/event.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { type RunState, recordOf } from '../../../domain/run/state.ts';
import { runStoppedEvent } from '../../../domain/run/workflow-events.ts';

export { chatEvents, describeUndo } from '../../../domain/agent/conversation/events.ts';
export { PHASES } from '../../../domain/pipeline/pipeline.ts';
export { REMEDIES } from '../../../domain/recovery/playbook.ts';
export { describeFacts } from '../../../domain/reporting/text/facts.ts';
export { describeProviderFix } from '../../../domain/reporting/text/stop.ts';
export { waitingFor } from '../../../domain/scheduling/provider-backoff.ts';
export { countTasks } from '../../../domain/scheduling/schedule-snapshot.ts';
export { PREPARED_ONLY } from '../../../domain/verification/evidence.ts';
export { describeFinding } from '../../../domain/verification/review/review.ts';

export const isTeamRun = ({ workflowId }: RunSpec): boolean => workflowId.startsWith(SHARED_PREFIX);

/** The last event of `--json` output for a run that has stopped, or undefined while it runs. */
export function closingEvent(
  { spec, state }: { spec: RunSpec; state: RunState },
  durationMs: number,
): RunEvent | undefined {
  if (!state.stopReason) return undefined;
  return toRunEvent(runStoppedEvent(state, state.stopReason, state.startedAt + durationMs), spec);
}

/** Whether `ralph approve` would land the task's work. */
export function isApprovable(state: RunState, taskId: string): boolean {
  const record = recordOf(state, taskId);
  return !!record && !!approvalOf(record);
}
export { placeIn, whereIs } from '../../../domain/plan/task.ts';
