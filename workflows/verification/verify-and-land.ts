import { isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AttemptRequest } from '../../activities/contract.ts';
import {
  type AttemptOutcome,
  type Interruption,
  type Landed,
  refusal,
} from '../../domain/attempt/attempt.ts';
import type { Placement } from '../../domain/merge-queue/queue.ts';
import { budgetAfter } from '../../domain/run/budget.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/usage.ts';
import { escapeMarkdown, listed, oneLine } from '../../domain/text.ts';
import { type Inspection, proofOf, reasonsToReview } from '../../domain/verification/proof.ts';
import { perform } from '../shared/activities.ts';
import { performRole } from '../shared/agent-activity.ts';
import { check, type Passed, type Refused } from './checks.ts';
import type { Placed, Ticket } from './queue-entry.ts';

/** A formatter settles in one round; a hook that rewrites the code every time never lets it land. */
const HOOK_ROUNDS = 3;
const REVIEW_TRIES = 2;

type Clashed = Extract<AttemptOutcome, { kind: 'clashed' }>;
export type Judgement =
  Landed | Refused | Clashed | { kind: 'outrun' } | (Interruption & { reviewing: true });

/** Takes an attempt's files through the merge queue: gates → checks → the base's tests → review → landing. */
export class Trial {
  /** By the attempt's agents so far. */
  usage: Usage = NO_USAGE;
  /** What it comes to, if the landing that was last asked for is made. */
  landing: Omit<Landed, 'commit'> | undefined;
  private reviews = 0;
  private judged: 'reviewed' | 'approved' | null = null;
  /** Whether the worktree has been given other files than the agent left. */
  private moved = false;

  constructor(
    private readonly request: AttemptRequest,
    readonly ticket: Ticket,
  ) {}

  /** `approved`: a person has settled whatever a reviewer would be asked. */
  async hold(own: Inspection, { approved = false } = {}): Promise<Judgement> {
    if (own.refusal) return { kind: 'refused', ...own.refusal };
    this.ticket.join(own.tree);

    let place: Placed | undefined;
    let last: { on: string; verdict: Passed | Refused | undefined } | undefined;
    let reviewed: { onto: string; objection: Judgement | undefined } | undefined;
    for (;;) {
      setCurrentDetails('Waiting in the merge queue.');
      place = await this.ticket.after(place);
      const { placement, head, projectCheck } = place;
      // Until its turn nothing is final, as the work ahead of it may yet fail.
      if (placement.tree === null) {
        if (head) return conflict(placement);
        continue;
      }
      const request = {
        ...this.request,
        input: { ...this.request.input, base: placement.onto, projectCheck },
      };
      const on = `${placement.onto} ${projectCheck}`;
      if (last?.on !== on || !last.verdict) {
        const { tree } = placement;
        const verdict = await this.ticket.whileOn(placement, async () =>
          check(request, await this.putOn(request, tree, own)),
        );
        last = { on, verdict };
      }
      if (last.verdict?.kind === 'passed' && reviewed?.onto !== placement.onto) {
        this.judged = approved ? 'approved' : null;
        reviewed = { onto: placement.onto, objection: await this.review(request, last.verdict) };
        if (reviewed.objection && reviewed.objection.kind !== 'refused') return reviewed.objection;
      }
      if (!head || !last.verdict) continue;
      if (last.verdict.kind === 'passed' && reviewed?.objection) return reviewed.objection;
      return last.verdict.kind === 'passed'
        ? this.land(request, last.verdict, head)
        : this.blame(request, last.verdict, own);
    }
  }

  private async putOn(request: AttemptRequest, tree: string, own: Inspection): Promise<Inspection> {
    const { base, origin } = request.input;
    if (base === origin && !this.moved) return own;
    this.moved = true;
    const summary = base === origin ? 'Go back to the work alone' : 'Put the work on that of others';
    // Another task may have made the very same change.
    return { ...(await perform('moveWork', summary, { ...request, tree })), changed: own.changed };
  }

  /** Finds out whether the work fails by itself, or only beside that of others. The queue goes on meanwhile. */
  private async blame({ input }: AttemptRequest, together: Refused, own: Inspection): Promise<Judgement> {
    if (input.base === input.origin) return together;
    this.ticket.leave();
    const request = { ...this.request, input: { ...input, base: input.origin } };
    const alone = await check(request, await this.putOn(request, own.tree, own));
    if (alone.kind === 'refused') return alone;
    return {
      kind: 'clashed',
      reason: `it passes alone, but with what the branch has gained meanwhile ${together.reason}`,
      files: [],
    };
  }

  private async land(first: AttemptRequest, checked: Passed, head: string): Promise<Judgement> {
    let [request, passed] = [first, checked];
    for (let round = 1; ; round++) {
      const { taskIds, unproved, flaky, projectPassed, inspection } = passed;
      const proof = proofOf(request.input, passed, this.judged);
      this.landing = { kind: 'landed', projectGreen: projectPassed, taskIds, unproved, flaky, proof };
      const landing = await perform('land', 'Commit and land', {
        ...request,
        head,
        taskIds,
        proof,
        tree: inspection.tree,
        approved: this.judged === 'approved',
      });
      if (landing.kind === 'landed') return { ...this.landing, commit: landing.commit };
      if (landing.kind !== 'rewritten') return landing;
      if (round === HOOK_ROUNDS)
        return { kind: 'refused', ...refusal('a commit hook rewrites the code on every commit') };

      request = { ...request, input: { ...request.input, base: head } };
      const again = await check(request, landing.inspection);
      if (again.kind === 'refused') return again;
      // What the user's own hook rewrites is checked again, but not reviewed again.
      const objection = await this.review(request, again);
      if (objection) return objection;
      passed = again;
    }
  }

  /** Returns what stands in the way, if the reviewer does not approve. No verdict is never an approval. */
  private async review(request: AttemptRequest, passed: Passed): Promise<Judgement | undefined> {
    const { taskIds, inspection } = passed;
    const { tree } = inspection;
    const about = reasonsToReview(request.input, inspection, passed);
    if (this.judged || about.length === 0) return undefined;
    setCurrentDetails(`A reviewer decides: ${escapeMarkdown(about.join('; '))}.`);
    for (let tries = 1; ; tries++) {
      const allowance = budgetAfter(request.input.allowance, this.usage);
      const spent = [allowance.costUsd, allowance.tokens].some((left) => left !== null && left <= 0);
      if (spent) return { kind: 'over_budget', reviewing: true };
      const { outcome, usage } = await performRole('review', 'Review', {
        ...request,
        tree,
        taskIds,
        about,
        allowance,
        number: ++this.reviews,
      }).catch((error) => {
        if (!isCancellation(error)) throw error;
        return { outcome: { kind: 'stopped' } as const, usage: NO_USAGE };
      });
      this.usage = addUsage(this.usage, usage);
      if (outcome.kind === 'approved') {
        this.judged = 'reviewed';
        return undefined;
      }
      if (outcome.kind === 'failed' && tries < REVIEW_TRIES) continue;
      if (!('reason' in outcome) || outcome.kind === 'busy' || outcome.kind === 'unusable')
        return { ...outcome, reviewing: true };
      const said = outcome.kind === 'failed' ? 'gave no verdict' : 'rejected it';
      const reason = `${about[0]}, and the reviewer ${said}: ${outcome.reason}`;
      // Tasks that a reviewer rejects each for its own reason do not share a cause.
      const signature = outcome.kind === 'failed' ? 'no verdict' : `${request.input.task.id}: ${about[0]}`;
      return { kind: 'refused', reason, signature, approvable: true };
    }
  }
}

function conflict({ conflicts: files }: Placement): Clashed {
  return {
    kind: 'clashed',
    reason: `it conflicts with what has landed meanwhile, in ${oneLine(listed(files, 4))}`,
    files,
  };
}
