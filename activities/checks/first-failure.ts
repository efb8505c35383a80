// Lets a candidate leave the merge queue at its first failure, so that the entries behind it need not wait for the repeat.
import type { Passed, Refused, Unconfirmed } from '../../domain/verification/verification.ts';
import type { Job } from '../context.ts';
import type { CheckRequest, ConfirmRequest } from '../contract.ts';
import { checkCandidate, refusalBy } from './candidate.ts';
import { firstRunOf } from './results/records.ts';
import { RepeatPostponed } from './run-check.ts';

export async function checkCandidateOnce(
  job: Job,
  request: CheckRequest,
): Promise<Passed | Refused | Unconfirmed> {
  try {
    return await checkCandidate(job, request, { postponesRepeat: true });
  } catch (error) {
    if (!(error instanceof RepeatPostponed)) throw error;
    return { kind: 'unconfirmed', command: error.command, resultId: error.resultId };
  }
}

/**
 * Repeats the check on the candidate alone. A second failure shows that it is neither flaky nor caused by
 * other work. If the check passes, it is repeated on the merged code too, so that a flaky test is remembered.
 */
export async function confirmFailure(
  job: Job,
  { input, inspection, own, failed }: ConfirmRequest,
): Promise<{ refusal: Refused | null }> {
  const only = failed.command;
  if (input.base === input.origin) return { refusal: await refusalBy(job, input, inspection, { only }) };
  const failedMerged = firstRunOf(job, failed.resultId);
  const refusal = await refusalBy(job, { ...input, base: input.origin }, own, { only, failedMerged });
  if (!refusal) await refusalBy(job, input, inspection, { only });
  return { refusal };
}
