import type { Workflow, WorkflowResultType } from '@temporalio/workflow';
import type { ActiveAgent } from '../../domain/run/state.ts';
import type { AgentProgress } from '../shared/messages.ts';
import type { Run } from '../shared/run/run.ts';
import { awaitEarlierChild, type ChildName, startChildOf } from './child-workflows.ts';

/**
 * Lets an attempt or a diagnosis survive continue-as-new. The new execution runs its code again from the
 * start: each finished step returns its recorded result, and the child workflow that was running is awaited.
 */
export class AgentSteps {
  constructor(
    private readonly run: Run,
    private readonly agent: ActiveAgent,
    private readonly progress: AgentProgress,
  ) {}

  /** Any step with an effect that comes before a child workflow must go through this. Its result must be plain JSON. */
  async once<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const { steps } = this.progress;
    steps[name] ??= { result: await work() };
    return steps[name].result as Result;
  }

  /** Only one child may run at a time. */
  runChild<Child extends Workflow>(
    child: ChildName,
    input: Parameters<Child>[0],
  ): Promise<WorkflowResultType<Child>> {
    const { run, agent, progress } = this;
    return this.once(child.name ?? child.type, async () => {
      try {
        if (progress.child) return await awaitEarlierChild<Child>(run, child, progress.child);
        const { result, ...started } = await startChildOf<Child>(run, agent, child, input);
        progress.child = started;
        return await result();
      } finally {
        // If the child has ended just as the run continues as new, leave its result to the new execution.
        if (run.handedOver) await new Promise(() => {});
        progress.child = null;
      }
    });
  }
}
