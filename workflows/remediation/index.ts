import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { DiagnosisRequest } from '../../activities/contract.ts';
import type { DiagnosisInput, Interruption } from '../../domain/attempt/attempt.ts';
import { chooseRemedy, REMEDIES, type RemedyContext } from '../../domain/recovery/playbook.ts';
import type { DiagnosisOutcome } from '../../domain/recovery/remediation.ts';
import { NO_USAGE, type Usage } from '../../domain/run/usage.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { perform, trusted } from '../shared/activities.ts';
import { performRole } from '../shared/agent-activity.ts';
import { failureEnding } from '../shared/failure.ts';
import { isLost, loss, withLease, withLeaseIn } from '../shared/worker-lease.ts';

export interface RemediationInput {
  input: DiagnosisInput;
  situation: RemedyContext;
}

export interface RemediationResult {
  outcome: DiagnosisOutcome | Interruption;
  usage: Usage;
}

/** Diagnoses a task that keeps failing, and chooses a remedy for the loop to apply. It fails for no fault of its agent. */
export async function remediation(args: RemediationInput): Promise<RemediationResult> {
  const { input, situation } = trusted(args, "the workflow's input");
  const { runId, taskId } = input.key;
  return withLease(
    { runId, taskId },
    (lease) => findRemedy({ runId, input: withLeaseIn(input, lease) }, situation),
    async () => ({ outcome: loss(), usage: NO_USAGE }),
  );
}

async function findRemedy(request: DiagnosisRequest, situation: RemedyContext): Promise<RemediationResult> {
  try {
    const { outcome, usage } = await performRole('diagnose', 'Read-only diagnosis', request);
    if (outcome.kind !== 'diagnosed') return { outcome, usage };
    const { category, summary } = outcome.diagnosis;
    const remedy = chooseRemedy(outcome.diagnosis, situation);
    setCurrentDetails(`${escapeMarkdown(`${category}: ${summary}`)}\n\nRemedy: ${REMEDIES[remedy]}.`);
    return { outcome: { ...outcome, remedy }, usage };
  } catch (error) {
    if (isLost(error)) throw error;
    const outcome: RemediationResult['outcome'] = isCancellation(error)
      ? { kind: 'stopped' }
      : { kind: 'failed', reason: failureEnding(error, true).message };
    const { usage } = await CancellationScope.nonCancellable(() =>
      perform('endDiagnosis', 'End the agent', request),
    );
    return { outcome, usage };
  }
}
