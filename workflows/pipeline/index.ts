import { isCancellation } from '@temporalio/workflow';
import {
  type PhaseName,
  type PipelineState,
  phaseEntered,
  withPipeline,
} from '../../domain/pipeline/pipeline.ts';
import { budgetStop } from '../../domain/run/spending/budget.ts';
import { awaitsPerson, STOP_REQUESTED, type StopReason } from '../../domain/run/stop-reason.ts';
import { Scheduler } from '../loop/scheduler.ts';
import { isCancelled } from '../shared/cancellation.ts';
import { errorStop } from '../shared/failure.ts';
import type { RunInput, WorkUnderWay } from '../shared/messages.ts';
import { type RunDriver, runUntilClosed } from '../shared/run/lifecycle.ts';
import { Run } from '../shared/run/run.ts';
import { withinTimeAndGrace } from '../shared/run/time-budget.ts';
import { awaitPerson, sleepUntil } from '../shared/run/waiting.ts';
import { PHASE_HANDLERS, type PhaseResult } from './phases.ts';

/** A run with phases: scaffold, loop, review and fix, then publish. A side job runs only some of them. */
export function pipeline(input: RunInput): Promise<StopReason> {
  const run = new Run(input);
  return runUntilClosed(run, new PhaseDriver(run, input.underWay));
}

/** Any phase can be run again from its start. It then repeats no agent call that already has an answer. */
class PhaseDriver implements RunDriver {
  private readonly scheduler: Scheduler;

  constructor(
    private readonly run: Run,
    underWay: WorkUnderWay | undefined,
  ) {
    this.scheduler = new Scheduler(run, underWay);
  }

  private get pipeline(): PipelineState {
    return this.run.state.pipeline as PipelineState;
  }

  async advance(): Promise<StopReason | undefined> {
    const { run } = this;
    const { phase } = this.pipeline;
    // The scheduler handles stops and pauses itself, since its agents must end first.
    if (phase === 'loop') return this.follow(phase, await this.advanceLoop());

    const { stopping, paused, stopReason } = run.state;
    if (stopping || isCancelled()) return STOP_REQUESTED;
    if (stopReason) return this.follow(phase, stopReason);
    if (paused) return sleepUntil(run, null);
    // These phases start no agent, and must deliver what has landed even if the time budget is spent.
    if (phase === 'merge' || phase === 'push')
      return this.follow(phase, await PHASE_HANDLERS[phase](run, this.pipeline));
    const result = await withinTimeAndGrace(run, () => PHASE_HANDLERS[phase](run, this.pipeline));
    return this.follow(phase, result ?? budgetStop(run.state, Date.now()) ?? 'again');
  }

  private async advanceLoop(): Promise<PhaseResult> {
    const { run } = this;
    const stopReason = await this.scheduler.advance();
    if (!stopReason) return 'again';
    const ranOutOfTasks = ['done', 'set_aside', 'red'].includes(stopReason.reason);
    if (this.pipeline.job === 'repair' && stopReason.reason !== 'stopped') {
      run.update(withPipeline(run.state, { unfinished: ranOutOfTasks ? null : stopReason }));
      return 'push';
    }
    if (!ranOutOfTasks) return stopReason;
    run.update(withPipeline(run.state, { unfinished: stopReason.reason === 'done' ? null : stopReason }));
    return run.state.counts?.done ? 'next' : 'end';
  }

  private async follow(phase: PhaseName, result: PhaseResult): Promise<StopReason | undefined> {
    const { run } = this;
    if (result === 'again') return undefined;
    if (typeof result === 'string' || 'after' in result) {
      run.update(phaseEntered(run.state, result === 'next' ? { after: phase } : result, Date.now()));
      run.update(run.state, [{ event: 'phase', phase: this.pipeline.phase }]);
      return undefined;
    }
    if (!awaitsPerson(result)) return result;
    // A command that arrived during the phase may already have dealt with the cause.
    const closed = run.woken ? undefined : await this.waitOrClose(result);
    // After a command about leftover tasks or the review's findings, the loop picks up whatever has changed.
    const { route, approved } = this.pipeline;
    const backToLoop =
      (phase === 'end' || phase === 'review') && approved !== phase && route.includes('loop');
    if (!closed && backToLoop) run.update(phaseEntered(run.state, 'loop', Date.now()));
    return closed;
  }

  /** Only a whole pipeline stays open for a person. Any other job fails, and is simply run again. */
  private async waitOrClose(stopReason: StopReason): Promise<StopReason | undefined> {
    return this.pipeline.job === 'pipeline'
      ? awaitPerson(this.run, stopReason)
      : { ...stopReason, reason: 'error' };
  }

  workUnderWay(): WorkUnderWay | undefined {
    return this.scheduler.workUnderWay();
  }

  async abort(error: unknown): Promise<StopReason> {
    if (this.pipeline.phase === 'loop') return this.scheduler.abort(error);
    return isCancellation(error) ? STOP_REQUESTED : errorStop(error, true);
  }
}
