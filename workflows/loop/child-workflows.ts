import {
  CancellationScope,
  type ChildWorkflowHandle,
  type ChildWorkflowOptions,
  condition,
  isCancellation,
  type Workflow,
  workflowInfo,
} from '@temporalio/workflow';
import { agentEnded } from '../../domain/attempt/transitions.ts';
import type { QueuePosition } from '../../domain/merge-queue/queue.ts';
import type { ActiveAgent } from '../../domain/run/state.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { trusted } from '../shared/activities.ts';
import { placeSignal } from '../shared/messages.ts';
import { activeReason, activeSummary, attributes } from '../shared/ui-labels.ts';
import { withinTime } from './deadline.ts';
import type { Run } from './run.ts';

type Child<Result> = Pick<ChildWorkflowHandle<Workflow>, 'signal'> & { result(): Promise<Result> };

/** The loop's children, which work while its main line goes on. They change the state only as they end. */
export class ChildWorkflows {
  private readonly children = new Map<number, Promise<Child<unknown>>>();
  private failure: unknown;

  constructor(private readonly run: Run) {}

  /**
   * Starts an agent's workflow, and cancels it when its task is released or the run's time is up. `ended` gets
   * no result if that came before it had begun.
   */
  start<Result>(
    agent: ActiveAgent,
    name: string,
    begin: (options: ChildWorkflowOptions) => Promise<Child<Result>>,
    ended: (active: ActiveAgent, result: Result | undefined) => void,
  ): void {
    const { run } = this;
    const { project, state } = run;
    const { taskId, sequence } = agent.key;
    const options: ChildWorkflowOptions = {
      workflowId: `${workflowInfo().workflowId}/${slug(taskId)}/${name}`,
      workflowTaskTimeout: workflowInfo().taskTimeoutMs,
      staticSummary: activeSummary(state, agent),
      staticDetails: activeReason(state, agent),
      typedSearchAttributes:
        project === null ? [] : attributes({ RalphProject: project, RalphTask: oneLine(taskId) }),
    };
    const latest = (): ActiveAgent => run.state.active.find(({ key }) => key.sequence === sequence) ?? agent;
    const work = async (): Promise<Result> => {
      const child = begin(options);
      this.children.set(sequence, child);
      return trusted(await (await child).result(), `the result of ${name}`);
    };

    void withinTime(run, work, () => latest().released)
      .then(
        (result) => ended(latest(), result),
        (error) => {
          if (!isCancellation(error)) this.failure ??= error;
          run.update(agentEnded(run.state, agent, NO_USAGE));
        },
      )
      .then(() => {
        this.children.delete(sequence);
        run.nudged = true;
      });
  }

  /** The child may have ended a moment ago, and then needs no place. */
  tell(place: QueuePosition): void {
    const send = async (): Promise<void> =>
      (await this.children.get(place.sequence))?.signal(placeSignal, place);
    CancellationScope.nonCancellable(send).catch(() => {});
  }

  /** An error that one agent's retries did not cure ends the run. */
  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  /** Ends them all, and waits until their work has been kept. */
  async cancelAll(): Promise<void> {
    const { run } = this;
    run.update({ ...run.state, active: run.state.active.map((one) => ({ ...one, released: true })) });
    await CancellationScope.nonCancellable(() => condition(() => this.children.size === 0));
  }
}
