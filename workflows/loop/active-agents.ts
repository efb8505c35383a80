import { CancellationScope, condition, isCancellation } from '@temporalio/workflow';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { type ActiveAgent, withCancelRequested } from '../../domain/run/state.ts';
import { agentEnded } from '../../domain/run/transitions.ts';
import { cancelWhen } from '../shared/cancellation.ts';
import type { AgentProgress } from '../shared/messages.ts';
import type { Run } from '../shared/run/run.ts';
import { timeIsUp } from '../shared/run/time-budget.ts';

/** Runs attempts and diagnoses concurrently with the run's main loop. */
export class ActiveAgents {
  /** By sequence number. The value is undefined for work that cannot be carried through continue-as-new. */
  private readonly running = new Map<number, AgentProgress | undefined>();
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
    progress?: AgentProgress,
  ): void {
    const { run } = this;
    const latest = (): ActiveAgent =>
      run.state.active.find(({ key }) => key.sequence === agent.key.sequence) ?? agent;
    this.running.set(agent.key.sequence, progress);
    const finish = (): void => {
      this.running.delete(agent.key.sequence);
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

  /**
   * The agents' progress, for continue-as-new. Undefined unless every agent is only waiting for a child
   * workflow, and no failure is still to be thrown.
   */
  progress(): AgentProgress[] | undefined {
    const waiting = [...this.running.values()].flatMap((progress) => (progress?.child ? progress : []));
    return waiting.length === this.running.size && !this.failure ? waiting : undefined;
  }

  /** Throws a failure that stops the whole run. An error that concerns one task is that task's outcome instead. */
  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  /** Cancels all agents, and waits until their work has been saved. */
  async cancelAll(): Promise<void> {
    this.run.update(withCancelRequested(this.run.state, () => true));
    await CancellationScope.nonCancellable(() => condition(() => this.running.size === 0));
  }
}
