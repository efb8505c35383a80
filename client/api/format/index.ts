// Pure functions and labels that views use to display the API's results. The dashboard page and the
// extension bundle this module, so nothing that it imports may use Node or do I/O.
import { approvalOf } from '../../../domain/recovery/remediation.ts';
import { SHARED_PREFIX } from '../../../domain/remote/lease.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { type RunState, recordOf } from '../../../domain/run/state.ts';

export { chatEvents } from '../../../domain/agent/conversation/events.ts';
export { PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
export { PHASES } from '../../../domain/pipeline/pipeline.ts';
export { REMEDIES } from '../../../domain/recovery/playbook.ts';
export { endingEvent } from '../../../domain/reporting/run-events.ts';
export { flakyNote, needsPerson, progressOf } from '../../../domain/reporting/status.ts';
export { describeBudget, elapsedMs } from '../../../domain/run/budget.ts';
export { lastAllowedAttempt, MOST_AGENTS } from '../../../domain/run/state.ts';
export { ENDINGS } from '../../../domain/run/stop-reason.ts';
export { addUsage, describeUsage, dollars, NO_USAGE, tokensOf } from '../../../domain/run/usage.ts';
export { waitingFor } from '../../../domain/scheduling/provider-backoff.ts';
export { countTasks } from '../../../domain/scheduling/schedule-snapshot.ts';
export {
  formatDuration,
  grouped,
  listed,
  oneLine,
  plural,
  printable,
  shellQuote,
  shorten,
} from '../../../domain/text.ts';
export { PREPARED_ONLY } from '../../../domain/verification/evidence.ts';
export { PROOFS } from '../../../domain/verification/proof.ts';
export { describeFinding } from '../../../domain/verification/review.ts';

export const isTeamRun = ({ workflowId }: RunSpec): boolean => workflowId.startsWith(SHARED_PREFIX);

/** Whether `ralph approve` would land the task's work. */
export function isApprovable(state: RunState, taskId: string): boolean {
  const record = recordOf(state, taskId);
  return !!record && !!approvalOf(record);
}
