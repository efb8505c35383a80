import { CancellationScope, condition, isCancellation } from '@temporalio/workflow';
import { type ActiveAgent, withCancelRequested } from '../../domain/run/state.ts';
import { agentEnded } from '../../domain/run/transitions.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { cancelWhen } from '../shared/cancellation.ts';
import type { Run } from '../shared/run/run.ts';
import { timeIsUp } from '../shared/run/time-budget.ts';

/** Runs attempts and diagnoses alongside the main line. */
export class ActiveAgents {
  private running = 0;
  private failure: unknown;

  constructor(private readonly run: Run) {}

  /**
   * Starts an agent's work, and cancels it on request or when the run's time is up. `onEnd` gets no result
   * if the work was cancelled before it had begun.
   */
  start<Result>(
    agent: ActiveAgent,
    work: () => Promise<Result>,
    onEnd: (latest: ActiveAgent, result: Result | undefined) => void,
  ): void {
    const { run } = this;
    const latest = (): ActiveAgent =>
      run.state.active.find(({ key }) => key.sequence === agent.key.sequence) ?? agent;
    this.running++;
    const finish = (): void => {
      this.running--;
      run.woken = true;
    };
    cancelWhen([() => timeIsUp(run), () => condition(() => latest().cancelRequested)], work).then(
      (result) => {
        onEnd(latest(), result);
        finish();
      },
      (error) => {
        if (!isCancellation(error)) this.failure ??= error;
        run.update(agentEnded(run.state, agent, NO_USAGE));
        finish();
      },
    );
  }

  /** Whether an agent is running, or has ended with a failure that has not been thrown yet. */
  get busy(): boolean {
    return this.running > 0 || this.failure !== undefined;
  }

  /** Throws a failure that stops the whole run. An error that concerns one task is that task's outcome instead. */
  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  /** Cancels all agents, and waits until their work has been saved. */
  async cancelAll(): Promise<void> {
    this.run.update(withCancelRequested(this.run.state, () => true));
    await CancellationScope.nonCancellable(() => condition(() => this.running === 0));
  }
}
