import { setCurrentDetails } from '@temporalio/workflow';
import { describeReviewReason } from '../../domain/reporting/text/failure.ts';
import { budgetAfter } from '../../domain/run/spending/budget.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/spending/usage.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { type Approval, reviewFailure } from '../../domain/verification/proof.ts';
import type { Passed, ReviewObjection, VerificationInput } from '../../domain/verification/verification.ts';
import { agents } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';

const TRIES = 2;

/** Asks an independent agent about whatever the checks cannot decide. */
export class Reviewer {
  usage: Usage = NO_USAGE;
  reviews: number;
  private hasApproved = false;

  constructor(private readonly input: VerificationInput) {
    this.reviews = input.earlierReviews;
  }

  get approval(): Approval | null {
    if (this.input.approved) return 'approved';
    return this.hasApproved ? 'reviewed' : null;
  }

  /** The candidate has been merged onto other code. The `review` activity decides whether the approval still holds. */
  forgetApproval(): void {
    this.hasApproved = false;
  }

  /** Returns undefined if the candidate may land. A missing verdict is never an approval. */
  async review(input: VerificationInput, passed: Passed): Promise<ReviewObjection | undefined> {
    const { taskIds, inspection, reasons } = passed;
    const [firstReason] = reasons;
    if (this.approval || !firstReason || !input.reviewEnabled) return undefined;
    setCurrentDetails(`A reviewer decides: ${escapeMarkdown(reasons.map(describeReviewReason).join('; '))}.`);
    for (let tries = 1; ; tries++) {
      const allowance = budgetAfter(input.allowance, this.usage);
      if ([allowance.costUsd, allowance.tokens].some((left) => left !== null && left <= 0))
        return { kind: 'over_budget' };
      const { outcome, usage } = await runAgentActivity(agents.review, 'Review', {
        runId: input.key.runId,
        input: { ...input, allowance },
        tree: inspection.tree,
        taskIds,
        reasons,
        number: ++this.reviews,
      });
      this.usage = addUsage(this.usage, usage);
      if (outcome.kind === 'approved') {
        this.hasApproved = true;
        return undefined;
      }
      if (outcome.kind !== 'failed' && outcome.kind !== 'rejected') return outcome;
      if (outcome.kind === 'rejected' || tries === TRIES)
        return {
          kind: 'refused',
          failure: reviewFailure(input.task.id, firstReason, outcome),
          approvable: true,
        };
    }
  }
}
