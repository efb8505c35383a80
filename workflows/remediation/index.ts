import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { DiagnosisRequest } from '../../activities/contract.ts';
import type { DiagnosisInput } from '../../domain/attempt/attempt.ts';
import type { Interruption } from '../../domain/attempt/outcome.ts';
import { chooseRemedy, REMEDIES, type RemedyContext } from '../../domain/recovery/playbook.ts';
import type { DiagnosisOutcome } from '../../domain/recovery/remediation.ts';
import { NO_USAGE, type Usage } from '../../domain/run/spending/usage.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { agents, cleanup } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';
import { failureMessage } from '../shared/failure.ts';
import { hostLostOutcome, isHostLost, onLease, withLease } from '../shared/worker-lease.ts';

export interface RemediationInput {
  input: DiagnosisInput;
  context: RemedyContext;
}

export interface RemediationResult {
  outcome: DiagnosisOutcome | Interruption;
  usage: Usage;
}

/** Diagnoses a task that keeps failing, and chooses a remedy for the run to apply. */
export function remediation({ input, context }: RemediationInput): Promise<RemediationResult> {
  const { runId, taskId } = input.key;
  return withLease(
    { runId, taskId },
    (lease) => findRemedy({ runId, input: onLease(input, lease) }, context),
    async () => ({ outcome: hostLostOutcome(), usage: NO_USAGE }),
  );
}

async function findRemedy(request: DiagnosisRequest, context: RemedyContext): Promise<RemediationResult> {
  try {
    const { outcome, usage } = await runAgentActivity(agents.diagnose, 'Read-only diagnosis', request);
    if (outcome.kind !== 'diagnosed') return { outcome, usage };
    const { category, summary } = outcome.diagnosis;
    const remedy = chooseRemedy(outcome.diagnosis, context);
    setCurrentDetails(`${escapeMarkdown(`${category}: ${summary}`)}\n\nRemedy: ${REMEDIES[remedy]}.`);
    return { outcome: { ...outcome, remedy }, usage };
  } catch (error) {
    if (isHostLost(error)) throw error;
    const outcome: RemediationResult['outcome'] = isCancellation(error)
      ? { kind: 'stopped' }
      : { kind: 'failed', reason: failureMessage(error, 1000) };
    const { usage } = await CancellationScope.nonCancellable(() => cleanup.endDiagnosis(request));
    return { outcome, usage };
  }
}
