import { setCurrentDetails } from '@temporalio/workflow';
import { failure } from '../../domain/attempt/failure.ts';
import { conflictIn } from '../../domain/attempt/outcome.ts';
import type { QueuePosition } from '../../domain/merge-queue/queue.ts';
import { type Inspection, proofOf } from '../../domain/verification/proof.ts';
import type {
  HostLost,
  Passed,
  Refused,
  Unconfirmed,
  Verdict,
  VerificationInput,
  VerificationResult,
} from '../../domain/verification/verification.ts';
import { commands } from '../shared/activities.ts';
import { endWith } from '../shared/refusal.ts';
import { isHostLost } from '../shared/worker-lease.ts';

import { QueueClient } from './queue-client.ts';
import { Reviewer } from './reviewer.ts';

/** A formatter is stable after one round. A hook that rewrites the code every time never lets it land. */
const HOOK_ROUNDS = 3;

/** Takes one candidate, whoever made it, through the gates, the merge queue, the checks, the review and landing. */
export async function verification({
  position,
  ...input
}: VerificationInput & { position: QueuePosition | null }): Promise<VerificationResult> {
  const reviewer = new Reviewer(input);
  const verdict = await new Verifier(input, reviewer, new QueueClient(input.key, position)).verify();
  return endWith({ verdict, usage: reviewer.usage, reviews: reviewer.reviews }, verdict);
}

class Verifier {
  private readonly runId: string;
  /** What to report if the host is lost now. */
  private lost: HostLost = { kind: 'lost', pushed: false, pendingLanding: null };

  constructor(
    private readonly input: VerificationInput,
    private readonly reviewer: Reviewer,
    private readonly queue: QueueClient,
  ) {
    this.runId = input.key.runId;
  }

  async verify(): Promise<Verdict> {
    try {
      const own = await commands.inspectCandidate({ runId: this.runId, input: this.input });
      this.lost = { ...this.lost, pushed: true };
      if (own.failure) return { kind: 'refused', failure: own.failure };
      this.queue.join(this.input.candidate);
      return await this.checkAndLand(own);
    } catch (error) {
      if (isHostLost(error)) return this.lost;
      throw error;
    }
  }

  /**
   * Checks and reviews the candidate on each position that the queue gives it. No result is final until the
   * candidate holds the landing lock, because the entries ahead of it may still fail.
   */
  private async checkAndLand(own: Inspection): Promise<Verdict> {
    let checked: { onto: string; result: Passed | Refused } | undefined;
    let reviewed: { onto: string; refusal: Refused | undefined } | undefined;
    for (;;) {
      setCurrentDetails('Waiting in the merge queue.');
      const { placement, head } = await this.queue.nextPosition();
      const { onto, tree } = placement;
      if (tree === null) {
        if (head) return conflictIn(placement.conflicts);
        continue;
      }

      const input = { ...this.input, base: onto };
      if (checked?.onto !== onto) {
        const result = await this.queue.whilePlacedOn(onto, () => this.check(input, tree, own));
        if (result?.kind === 'unconfirmed') {
          const refusal = await this.repeatOutsideQueue(input, result, own);
          if (refusal) return refusal;
          continue;
        }
        checked = result && { onto, result };
      }
      if (!checked) continue;
      const { result } = checked;
      if (result.kind === 'refused') {
        if (head) return this.explainFailure(input, result, own);
        continue;
      }

      // The tests probably fail because of an entry ahead. That entry will not land, so a review now would be wasted.
      if (!head && result.projectGreen === false && onto !== input.origin) continue;
      if (reviewed?.onto !== onto) {
        this.reviewer.forgetApproval();
        const objection = await this.reviewer.review(input, result);
        if (objection && objection.kind !== 'refused') return objection;
        reviewed = { onto, refusal: objection };
      }
      if (head) return reviewed.refusal ?? this.land(input, result, head);
    }
  }

  private async check(
    input: VerificationInput,
    tree: string,
    own: Inspection,
  ): Promise<Passed | Refused | (Unconfirmed & { inspection: Inspection })> {
    const { runId } = this;
    const inspection =
      input.base === input.origin ? own : await commands.inspectPlacement({ runId, input, tree });
    // A batch can land without a task whose check fails, so one failure does not decide it.
    if (!this.queue.leavesAtFirstFailure || input.batchedTasks.length > 0)
      return this.runChecks(input, inspection);
    setCurrentDetails('Running the checks.');
    const result = await commands.checkCandidateOnce({ runId, input, inspection });
    return result.kind === 'unconfirmed' ? { ...result, inspection } : result;
  }

  /**
   * Leaves the queue while a failure is repeated. Most failures are not flaky, so the entries behind need not
   * wait. The candidate joins again if it is not refused.
   */
  private async repeatOutsideQueue(
    input: VerificationInput,
    { inspection, ...failed }: Unconfirmed & { inspection: Inspection },
    own: Inspection,
  ): Promise<Refused | null> {
    setCurrentDetails('Repeating a failed check, outside the merge queue.');
    const [{ refusal }] = await Promise.all([
      commands.confirmFailure({ runId: this.runId, input, inspection, own, failed }),
      this.queue.leave(),
    ]);
    if (!refusal) this.queue.rejoin(this.input.candidate);
    return refusal;
  }

  private runChecks(input: VerificationInput, inspection: Inspection): Promise<Passed | Refused> {
    setCurrentDetails('Running the checks.');
    return commands.checkCandidate({ runId: this.runId, input, inspection });
  }

  /** Finds out whether the candidate fails by itself, or only when merged with other work. The queue moves on meanwhile. */
  private async explainFailure(input: VerificationInput, merged: Refused, own: Inspection): Promise<Verdict> {
    if (input.base === input.origin) return merged;
    void this.queue.leave();
    const alone = await this.runChecks({ ...input, base: input.origin }, own);
    if (alone.kind === 'refused') return alone;
    return { kind: 'conflict', failure: failure('fails_with_others', merged.failure.detail), files: [] };
  }

  private async land(input: VerificationInput, passed: Passed, head: string, round = 1): Promise<Verdict> {
    const { taskIds, failedTasks, flaky, projectGreen, inspection } = passed;
    const proof = proofOf(passed, this.reviewer.approval);
    const pendingLanding = {
      kind: 'landed' as const,
      projectGreen,
      taskIds,
      failedTasks,
      flaky,
      proof,
    };
    this.lost = { ...this.lost, pendingLanding };
    const result = await commands.land({
      runId: this.runId,
      input,
      tree: inspection.tree,
      head,
      taskIds,
      proof,
    });
    if (result.kind === 'landed') return { ...pendingLanding, commit: result.commit };
    if (result.kind !== 'rewritten') return result;
    if (round === HOOK_ROUNDS) return { kind: 'refused', failure: failure('hook_rewrites') };

    const onHead = { ...input, base: head };
    const rechecked = await this.runChecks(onHead, result.inspection);
    if (rechecked.kind === 'refused') return rechecked;
    // An approval stays valid for what the user's own hook has rewritten, so this reviews only unapproved work.
    return (await this.reviewer.review(onHead, rechecked)) ?? this.land(onHead, rechecked, head, round + 1);
  }
}
