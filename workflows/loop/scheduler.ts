import { CancelledFailure, isCancellation } from '@temporalio/workflow';
import type { CheckVerdict } from '../../activities/contract.ts';
import { landingLockHeld } from '../../domain/merge-queue/queue.ts';
import { budgetStop } from '../../domain/run/spending/budget.ts';
import { awaitsPerson, STOP_REQUESTED, type StopReason } from '../../domain/run/stop-reason.ts';
import { projectChecked } from '../../domain/run/transitions.ts';
import { freeSlotCount } from '../../domain/scheduling/capacity.ts';
import { branchIsReserved, type NextStep, nextStep } from '../../domain/scheduling/next-step.ts';
import type { ScheduleSnapshot } from '../../domain/scheduling/schedule-snapshot.ts';
import { isCancelled } from '../shared/cancellation.ts';
import { errorStop } from '../shared/failure.ts';
import { historyIsFull, historyIsLong } from '../shared/history.ts';
import type { WorkUnderWay } from '../shared/messages.ts';
import { announce } from '../shared/run/announce.ts';
import type { RunDriver } from '../shared/run/lifecycle.ts';
import type { Run } from '../shared/run/run.ts';
import { sleptPastDeadline, withinTime, withinTimeAndGrace } from '../shared/run/time-budget.ts';
import { awaitPerson, sleepUntil } from '../shared/run/waiting.ts';
import { ActiveAgents } from './active-agents.ts';
import { MergeQueue } from './merge-queue.ts';
import { checkProject, tryProject } from './project-checks.ts';
import { checkDoneTasks, reopenTask, startRegressionReview } from './regressions.ts';
import { carryOut, startAttempt, startDiagnosis } from './start-work.ts';
import { readSchedule, sync, syncBeforeStopping } from './sync.ts';

/** Works through a plan: syncs it, serves the merge queue and starts agents. A pipeline uses it for its `loop` phase. */
export class Scheduler implements RunDriver {
  private readonly agents: ActiveAgents;
  private readonly queue: MergeQueue;

  constructor(
    private readonly run: Run,
    underWay: WorkUnderWay | undefined,
  ) {
    const agents = new ActiveAgents(run);
    const queue = new MergeQueue(run, underWay?.queue);
    for (const progress of underWay?.agents ?? []) carryOut({ run, agents, queue }, progress);
    this.agents = agents;
    this.queue = queue;
  }

  async advance(): Promise<StopReason | undefined> {
    const { run, queue } = this;
    run.progressed = false;
    this.agents.throwIfFailed();
    const [firstAgent] = run.state.active;
    if (firstAgent && branchIsReserved(run.state)) {
      await queue.arrange(firstAgent.origin);
      return this.wait(null);
    }
    return landingLockHeld(run.state) ? this.advanceDuringLanding() : this.syncAndAdvance();
  }

  /** The holder of the landing lock may move the branch at any moment, so the plan is only read. */
  private async advanceDuringLanding(): Promise<StopReason | undefined> {
    const { run } = this;
    await this.queue.arrangeBehindLock();
    if (run.woken) return undefined;
    if (freeSlotCount(run.state) === 0) return this.wait(null);
    const { head, schedule } = await readSchedule(run);
    if (run.woken) return undefined;
    await this.prepareToSchedule();
    return this.schedule(schedule, head);
  }

  private async syncAndAdvance(): Promise<StopReason | undefined> {
    const { run } = this;
    const synced = await withinTimeAndGrace(run, () => sync(run));
    if (!synced) {
      run.update({ ...run.state, undelivered: { code: 'sync_interrupted' } });
      await this.agents.cancelAll();
      return budgetStop(run.state, Date.now());
    }
    await this.prepareToSchedule();
    await this.queue.arrange(synced.head);
    return this.schedule(synced.schedule, synced.head);
  }

  private async prepareToSchedule(): Promise<void> {
    const { run } = this;
    // Hooks run after the sync, so that they find the landed work in the checkout.
    if (run.unannounced.length > 0) await announce(run);
    // A cancelled activity can still complete normally, so check for the cancellation here.
    if (isCancelled()) throw new CancelledFailure('Stopped');
  }

  /** Starts work until there is a reason to wait or stop. A wake-up may have made `schedule` stale, so it ends the pass. */
  private async schedule(schedule: ScheduleSnapshot, head: string): Promise<StopReason | undefined> {
    const { run, agents, queue } = this;
    while (!run.woken) {
      const mustDrain = run.state.active.length > 0 && historyIsFull(run.eventsPerHistory);
      const step: NextStep = mustDrain
        ? { kind: 'wait', until: null }
        : nextStep(run.state, schedule, head, Date.now());
      switch (step.kind) {
        case 'attempt':
          await startAttempt({ run, agents, queue }, step, head);
          break;
        case 'diagnose':
          await startDiagnosis({ run, agents, queue }, step, head);
          break;
        case 'try-project':
          await this.recordVerdict(
            head,
            withinTime(run, () => tryProject(run, head)),
          );
          return undefined;
        case 'check-project':
          // The final check may run past the time budget, since it is all that a finished plan still needs.
          await this.recordVerdict(head, checkProject(run, head));
          return undefined;
        case 'check-done-tasks':
          await checkDoneTasks(run, head);
          return undefined;
        case 'review-regression':
          startRegressionReview({ run, agents }, step);
          break;
        case 'reopen':
          reopenTask(run, run.state, step.found);
          return undefined;
        case 'wait':
          return this.wait(step.until);
        case 'stop':
          if (step.stopReason.reason === 'budget' && (await sleptPastDeadline(run))) break;
          return this.stop(step.stopReason);
      }
    }
    return undefined;
  }

  private wait(until: number | null): Promise<StopReason | undefined> {
    const { run } = this;
    const canContinueAsNew = (): boolean => historyIsLong(run.eventsPerHistory) && !!this.workUnderWay();
    return sleepUntil(run, until, () => run.progressed || canContinueAsNew());
  }

  private async stop(stopReason: StopReason): Promise<StopReason | undefined> {
    // A pipeline first reviews and publishes what has landed, and waits for the set-aside tasks after that.
    // A round of work on a pull request never waits.
    const { pipeline } = this.run.state;
    const pipelineContinues =
      pipeline !== null && (stopReason.reason === 'set_aside' || pipeline.job === 'repair');
    return awaitsPerson(stopReason) && !pipelineContinues ? awaitPerson(this.run, stopReason) : stopReason;
  }

  private async recordVerdict(commit: string, checking: Promise<CheckVerdict | undefined>): Promise<void> {
    const { run } = this;
    const verdict = await run.during(checking);
    if (verdict) run.update(projectChecked(run.state, commit, verdict.passed));
  }

  workUnderWay(): WorkUnderWay | undefined {
    const [agents, queue] = [this.agents.progress(), this.queue.progress()];
    // A hook for landed work must wait for the sync that delivers that work.
    return agents && queue && this.run.unannounced.length === 0 ? { agents, queue } : undefined;
  }

  async abort(error: unknown): Promise<StopReason> {
    const { run } = this;
    await this.agents.cancelAll();
    if (!isCancellation(error)) return errorStop(error, run.state.sequence > 0);
    if (run.state.stopReason) return STOP_REQUESTED;
    run.update({ ...run.state, stopping: true });
    return syncBeforeStopping(run).then(
      () => STOP_REQUESTED,
      (syncError) => errorStop(syncError, true),
    );
  }
}
