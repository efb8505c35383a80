import { ApplicationFailure, CancellationScope, isCancellation } from '@temporalio/workflow';
import {
  type AttemptInput,
  NO_STATS,
  type PromptContext,
  type Recheck,
  type ToolStats,
} from '../../domain/attempt/attempt.ts';
import { withFinishedWork } from '../../domain/attempt/end.ts';
import {
  type AttemptOutcome,
  type AttemptResult,
  afterBuild,
  afterRestore,
  BUILD_FINISHED,
  type FinalVerdict,
  finishedWorkOf,
  outcomeOfBuild,
  outcomeOfError,
  outcomeOfRecheck,
} from '../../domain/attempt/outcome.ts';
import { contenderOf } from '../../domain/candidates/standings.ts';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { budgetAfter } from '../../domain/run/spending/budget.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/spending/usage.ts';
import { withVerifying } from '../../domain/run/state.ts';
import type { Candidate, HostLost, VerificationInput } from '../../domain/verification/verification.ts';
import type { attempt } from '../attempt/index.ts';
import { compete, enterContest, settle } from '../candidates/contest.ts';
import { cleanup, commands, team } from '../shared/activities.ts';
import { failureMessage, stopsTheRun } from '../shared/failure.ts';
import type { Run } from '../shared/run/run.ts';
import { acquireLease, hostLostOutcome, isHostLost, onLease, withLease } from '../shared/worker-lease.ts';
import type { verification } from '../verification/index.ts';
import type { AgentSteps } from './agent-steps.ts';
import type { MergeQueue } from './merge-queue.ts';

/** Takes one attempt from start to outcome: gets a candidate, from existing work or from a builder, and has it verified. */
export class BuildAndVerify {
  private usage: Usage = NO_USAGE;
  private stats: ToolStats = NO_STATS;
  private reviews = 0;
  private unfinished: string | null = null;
  /** Set while a finished candidate exists, so that an interruption need not pay a builder again. */
  private finishedWork: Recheck | null = null;
  /** Whether that candidate has been pushed to a team's remote, so that it survives the loss of its host. */
  private pushed = false;
  private pendingLanding: HostLost['pendingLanding'] = null;

  constructor(
    private readonly run: Run,
    private readonly queue: MergeQueue,
    private readonly steps: AgentSteps,
    private readonly promptContext: PromptContext,
  ) {}

  async execute(input: AttemptInput): Promise<AttemptResult> {
    const { runId, taskId } = input.key;
    this.finishedWork = finishedWorkOf(input);
    this.pushed = this.finishedWork !== null;
    const outcome = await withLease(
      { runId, taskId },
      (lease) => this.executeAndKeepWork(onLease(input, lease)),
      () => this.revoke(input),
      (request) => this.steps.once('lease', () => acquireLease(request)),
    );
    const { usage, stats, unfinished } = this;
    return settle(this.run, input.key, { outcome, usage, stats, unfinished });
  }

  private async executeAndKeepWork(input: AttemptInput): Promise<AttemptOutcome> {
    enterContest(this.run, input.key);
    const outcome = await this.recheckThenBuild(input).catch((error): AttemptOutcome => {
      if (isCancellation(error)) return { kind: 'stopped', recheck: this.finishedWork };
      if (stopsTheRun(error) && this.finishedWork)
        this.run.update(withFinishedWork(this.run.state, input.key.taskId, this.finishedWork));
      return outcomeOfError(taskErrorMessage(error));
    });
    if (outcome.kind === 'landed') return outcome;
    // An agent that was stopped has reported no usage, so this reads the attempt's total from its transcripts.
    const keepWork = () => cleanup.keepWork({ runId: input.key.runId, input, outcome });
    try {
      this.usage = (await CancellationScope.nonCancellable(keepWork)).usage;
    } catch (error) {
      // The work stays in the slot, and the slot's next owner saves it first.
      const detail = taskErrorMessage(error);
      this.run.update(this.run.state, [{ event: 'keep_work_failed', taskId: input.key.taskId, detail }]);
    }
    return outcome;
  }

  private async recheckThenBuild(input: AttemptInput): Promise<AttemptOutcome> {
    return (input.recheck && (await this.recheck(input))) || this.build(input);
  }

  /**
   * Verifies the task's existing work. Returns undefined if it does not land, and a builder should continue
   * from it.
   */
  private async recheck(input: AttemptInput): Promise<AttemptOutcome | undefined> {
    const { runId, sequence, taskId } = input.key;
    const restored = await this.steps.once('restore', () => commands.restoreCandidate({ runId, input }));
    this.unfinished = 'unfinished' in restored ? restored.unfinished : null;
    const next = afterRestore(input, restored);
    if (!next || 'kind' in next) return next;
    if (input.recheck?.why === 'finished')
      await this.steps.once('order', () => this.queue.awaitEarlierPlace(taskId));
    const outcome = outcomeOfRecheck(input, next, await this.verify(input, next, 'recheck'));
    if (!outcome) await this.steps.once('leave', async () => this.queue.remove(sequence));
    return outcome;
  }

  private async build(input: AttemptInput): Promise<AttemptOutcome> {
    this.finishedWork = null;
    const { steps, promptContext } = this;
    const build = await steps.runChild<typeof attempt>({ type: 'attempt' }, { input, promptContext });
    this.usage = addUsage(this.usage, build.usage);
    this.stats = build.stats;
    this.unfinished = build.unfinished;
    this.finishedWork = build.outcome.kind === 'finished' ? BUILD_FINISHED : null;
    this.pushed = false;
    const next = afterBuild(build);
    return 'kind' in next ? next : outcomeOfBuild(build, await this.verify(input, next, 'verification'));
  }

  private async verify(
    input: AttemptInput,
    candidate: Candidate,
    name: 'recheck' | 'verification',
  ): Promise<FinalVerdict> {
    if (contenderOf(this.run.state, input.key)) {
      const own = this.verificationInput(input, candidate, false);
      const { verdict, usage } = await this.steps.once('compete', () =>
        compete(this.run, this.steps, own, this.usage),
      );
      this.usage = addUsage(this.usage, usage);
      if (verdict) return verdict;
    }
    // Keep the slot while unfinished work is verified, because a builder continues from that work if it is
    // refused.
    const freesSlot = name === 'verification' || finishedWorkOf(input) !== null;
    if (freesSlot) {
      this.run.update(withVerifying(this.run.state, input.key.sequence));
      this.run.progressed = true;
    }
    const { runId, sequence } = input.key;
    const position = await this.steps.once(`${name}-position`, async () =>
      this.queue.joinIfReserved({ runId, sequence, candidate }),
    );
    const { verdict, usage, reviews } = await this.steps.runChild<typeof verification>(
      { type: 'verification', name },
      { ...this.verificationInput(input, candidate, freesSlot), position },
    );
    this.usage = addUsage(this.usage, usage);
    this.reviews = reviews;
    if (verdict.kind !== 'lost') return verdict;
    this.pushed ||= verdict.pushed;
    this.pendingLanding = verdict.pendingLanding;
    throw ApplicationFailure.nonRetryable('The host was lost during verification.', LEASE_LOST);
  }

  private verificationInput(
    input: AttemptInput,
    candidate: Candidate,
    freesSlot: boolean,
  ): VerificationInput {
    const { key, slot, lease, origin, base, task, batchedTasks, alsoCheck, hint } = input;
    const { reviewer, reviewEach, reviewEnabled, active } = this.run.state;
    // A chosen candidate gets what the attempt's other candidates have left.
    const { allowance } = active.find((agent) => agent.key.sequence === key.sequence) ?? input;
    return {
      key,
      slot,
      lease,
      origin,
      base,
      task,
      batchedTasks,
      alsoCheck,
      hint,
      candidate,
      approved: input.recheck?.why === 'approved',
      freesSlot,
      reviewer: reviewer ?? input.provider,
      reviewEach,
      reviewEnabled,
      earlierReviews: this.reviews,
      allowance: budgetAfter(allowance, this.usage),
    };
  }

  /** Prevents a lost host from landing the candidate later, and finds out whether it already has. */
  private async revoke(input: AttemptInput): Promise<AttemptOutcome> {
    const request = { runId: input.key.runId, input };
    const { commit, usage } = await CancellationScope.nonCancellable(() => team.revokeAttempt(request));
    this.usage = usage;
    if (commit && this.pendingLanding) return { ...this.pendingLanding, commit };
    return { ...hostLostOutcome(), recheck: this.pushed ? this.finishedWork : null };
  }
}

/** The message of an error that concerns only this task. Any other error is thrown. */
function taskErrorMessage(error: unknown): string {
  if (isHostLost(error) || stopsTheRun(error)) throw error;
  return failureMessage(error, 400);
}
