import { isCancellation } from '@temporalio/workflow';
import type { PickInput, PickResult } from '../../domain/candidates/pick.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { agents } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';
import { stopsTheRun } from '../shared/failure.ts';
import { isHostLost } from '../shared/worker-lease.ts';

/** Has a reviewer pick one of the candidates that have passed their checks. It approves nothing. */
export async function pick(input: PickInput): Promise<PickResult> {
  try {
    const request = { runId: input.key.runId, input };
    return await runAgentActivity(agents.pickCandidate, 'Pick a candidate', request);
  } catch (error) {
    if (isCancellation(error) || isHostLost(error) || stopsTheRun(error)) throw error;
    // The error is no candidate's fault. With no pick, the best-ranked candidate is chosen.
    return { number: null, usage: NO_USAGE };
  }
}
