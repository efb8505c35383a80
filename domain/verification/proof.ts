import type { Failure, ReviewReason } from '../attempt/failure.ts';
import type { VerificationInput } from './verification.ts';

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

/** What the gates found in a tree, before any check has run. */
export interface Inspection {
  tree: string;
  /** Set if the tree must not land, even with an approval. */
  failure: Failure | null;
  /** Findings that need a reviewer's or a person's decision. */
  concerns: string[];
  /** Trees with the new code and the base's tests and check settings. Each check must also pass on one of them. */
  baselines: string[];
  /** The tasks whose own check runs only new tests, and so cannot pass on the baselines. */
  exempt: string[];
  /** Lines of existing tests or check settings were changed or removed. */
  rewritesTests: boolean;
  documentationOnly: boolean;
  /** The project had no check, and this tree adds one. */
  addsCheck: boolean;
  /** Some gates run after the checks. */
  lateGates: boolean;
}

export interface CheckResults {
  /** Null if the project check was not run. */
  projectPassed: boolean | null;
  /** A check passes, but fails with the base's tests. */
  failsWithBaseTests: boolean;
}

type ProofInput = Pick<VerificationInput, 'task' | 'projectCheck' | 'candidate' | 'reviewEach'>;

/** A project check that the candidate itself adds proves nothing. */
function isTested({ task, projectCheck }: ProofInput, { projectPassed }: CheckResults): boolean {
  return task.hasOwnCheck || (projectCheck !== 'none' && projectPassed === true);
}

/** Why a reviewer must decide. Empty if the checks are enough. */
export function reasonsToReview(
  input: ProofInput,
  inspection: Inspection,
  results: CheckResults,
): ReviewReason[] {
  const { concerns, rewritesTests, documentationOnly } = inspection;
  const conditions: [ReviewReason['code'], boolean][] = [
    ['fails_with_base_tests', results.failsWithBaseTests],
    ['tests_rewritten', rewritesTests && results.projectPassed === false],
    ['no_changes', !input.candidate.changed && !input.task.workAlreadyLanded],
    ['no_check', !isTested(input, results) && !(documentationOnly && input.projectCheck !== 'none')],
    ['review_each', input.reviewEach],
  ];
  return [
    ...concerns.map((detail): ReviewReason => ({ code: 'gate', detail })),
    ...conditions.flatMap(([code, applies]) => (applies ? { code } : [])),
  ];
}

export function reviewFailure(
  taskId: string,
  reviewReason: ReviewReason,
  { kind, reason: detail }: { kind: 'rejected' | 'failed'; reason: string },
): Failure {
  if (kind === 'failed') return { code: 'no_verdict', detail, reviewReason, signature: 'no verdict' };
  // The signature includes the task, because rejections of different tasks do not share a cause.
  const signature = `${taskId}: ${reviewReason.detail ?? reviewReason.code}`;
  return { code: 'review_rejected', detail, reviewReason, signature };
}

export function proofOf(
  input: ProofInput,
  results: CheckResults,
  approval: 'reviewed' | 'approved' | null,
): Proof {
  return isTested(input, results) ? 'tested' : (approval ?? 'documentation');
}
