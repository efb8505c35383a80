// Keeps a reviewer's approval, so that the same work is not reviewed again after a stop or an unrelated commit.
import { join, relative } from 'node:path';
import * as z from 'zod';
import { tasksOf } from '../../../domain/attempt/attempt.ts';
import { isUnrelated } from '../../../domain/verification/review/approval.ts';
import { type Review, reviewSchema } from '../../../domain/verification/review/review.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { sha256 } from '../../../workspace/store/digest.ts';
import type { RunContext } from '../../context.ts';
import type { ReviewRequest } from '../../contract.ts';
import { readBuildNotes } from '../../worktrees/build-notes.ts';

const text = z.string();
const approvalSchema = z.object({
  version: z.literal(1),
  /** A digest of what was reviewed: the tasks, the work's changes, and why a review was needed. */
  question: text,
  origin: text,
  tree: text,
  review: reviewSchema,
  /** The review's folder, relative to the folder of all runs. */
  folder: text,
});
type Approval = z.infer<typeof approvalSchema>;

const approvalFile = (attemptFolder: string): JsonFile<Approval> =>
  new JsonFile(join(attemptFolder, 'approval.json'), approvalSchema);

async function codeChanges(run: RunContext, from: string, to: string) {
  return (await changesBetween(run.git, from, to)).filter(({ path }) => !run.plans.owns(path));
}

async function questionOf(
  run: RunContext,
  { input, tree, taskIds, reasons }: ReviewRequest,
): Promise<string> {
  const fingerprints = tasksOf(input).map(({ fingerprint }) => fingerprint);
  const changes = await codeChanges(run, input.base, tree);
  return sha256(JSON.stringify([taskIds, fingerprints, input.hint, reasons, changes]));
}

export async function keepApproval(
  run: RunContext,
  request: ReviewRequest,
  review: Review,
  reviewFolder: string,
): Promise<void> {
  const { input, tree } = request;
  approvalFile(run.layout.attempt(input.key)).write({
    version: 1,
    question: await questionOf(run, request),
    origin: input.origin,
    tree,
    review,
    folder: relative(run.layout.history, reviewFolder),
  });
}

/** An approval from this attempt, or from one that it continues, that also holds for the requested tree. */
export async function standingApproval(
  run: RunContext,
  request: ReviewRequest,
): Promise<{ review: Review; folder: string } | undefined> {
  const { history } = run.layout;
  const { key } = request.input;
  const earlier = readBuildNotes(run, key).continues.map((name) => join(history, name));
  const attempts = [run.layout.attempt(key), ...earlier.toReversed()];
  for (const approval of attempts.flatMap((folder) => approvalFile(folder).read() ?? []))
    if (await holds(run, request, approval))
      return { review: approval.review, folder: join(history, approval.folder) };
  return undefined;
}

async function holds(run: RunContext, request: ReviewRequest, approval: Approval): Promise<boolean> {
  const { origin, tree, review } = approval;
  if (approval.question !== (await questionOf(run, request))) return false;
  // Git may have pruned the reviewed tree, and another of a team's hosts may never have had it.
  for (const object of [origin, tree])
    if (!(await run.git.attempt(['cat-file', '-e', object])).ok) return false;
  const pathsBetween = async (from: string, to: string): Promise<string[]> =>
    (await codeChanges(run, from, to)).flatMap(({ path }) => (run.isBookkeeping(path) ? [] : path));
  const changedSince = await pathsBetween(tree, request.tree);
  // New commits in the checkout count as part of the work that was made there.
  if (request.input.candidate.fromCheckout) return changedSince.length === 0;
  return isUnrelated({ reviewed: await pathsBetween(origin, tree), changedSince }, review, request.reasons);
}
