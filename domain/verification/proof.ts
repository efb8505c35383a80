import type { Failure, ReviewReason } from '../attempt/failure.ts';
import type { Facts } from './facts.ts';
import type { Passed, VerificationInput } from './verification.ts';

/** What showed that a task is done, and its wording in views and commit trailers. */
export const PROOFS = {
  tested: 'tested',
  reviewed: 'reviewed, not tested',
  approved: 'approved by you, not tested',
  unproved: 'unproved',
  /** Only the commits of release 0.1.0 have this. */
  documentation: 'documentation only, not tested',
} as const;
export type Proof = keyof typeof PROOFS;
export type Approval = Extract<Proof, 'reviewed' | 'approved'>;

/** What the gates found in a tree, before any check has run. */
export interface Inspection extends Pick<Facts, 'strayFiles' | 'stubs' | 'onlyChanges'> {
  tree: string;
  /** Set if the tree must not land, even with an approval. */
  failure: Failure | null;
  /** Findings that need a reviewer's or a person's decision. */
  concerns: string[];
  /** Trees with the new code and the base's tests and check settings. Each check must also pass on one of them. */
  baselines: string[];
  /** The baselines restore check settings, and not only tests. */
  changesCheckSettings: boolean;
}

/** Why a task's own check does not prove the task, or undefined if it does. */
export function whyUnproved(
  { ownChecks }: Pick<Facts, 'ownChecks'>,
  taskId: string,
): ReviewReason['code'] | undefined {
  const check = ownChecks.find((one) => one.taskId === taskId);
  if (!check) return 'no_check';
  if (!check.failsOnBase) return 'check_passed_before';
  if (!check.passesWithoutBuildersTests) return 'check_needs_new_tests';
  return check.flaky ? 'check_flaky' : undefined;
}

/**
 * Why a reviewer must decide. Empty if the checks are enough. `concerns` are what the gates and the comparison
 * with the base have found.
 */
export function reasonsToReview(
  { reviewEach }: Pick<VerificationInput, 'reviewEach'>,
  taskIds: readonly string[],
  facts: Pick<Facts, 'ownChecks' | 'onlyChanges'>,
  concerns: readonly ReviewReason[],
): ReviewReason[] {
  const unproved = taskIds.flatMap((id) => whyUnproved(facts, id) ?? []);
  const codes = new Set<ReviewReason['code']>([
    ...(unproved.length > 0 && facts.onlyChanges === 'nothing' ? (['no_changes'] as const) : []),
    ...unproved,
    ...(reviewEach ? (['review_each'] as const) : []),
  ]);
  return [...concerns, ...[...codes].map((code) => ({ code }))];
}

export function reviewFailure(
  taskId: string,
  reviewReason: ReviewReason,
  { kind, reason: detail }: { kind: 'rejected' | 'failed'; reason: string },
): Failure {
  if (kind === 'failed') return { code: 'no_verdict', detail, reviewReason, signature: 'no verdict' };
  // The signature includes the task, because rejections of different tasks do not share a cause.
  return { code: 'review_rejected', detail, reviewReason, signature: `${taskId}: ${detail}` };
}

/** Work that needed a review and got none is unproved, even if its own check passed. */
export function proofOf(
  { tested, reasons }: Pick<Passed, 'tested' | 'reasons'>,
  approval: Approval | null,
): Proof {
  if (reasons.length > 0 && !approval) return 'unproved';
  return tested ? 'tested' : (approval ?? 'unproved');
}
