import type { Task } from '../../domain/plan/task.ts';
import type { Regression } from '../../domain/regressions/regression.ts';
import { listed } from '../../domain/text.ts';
import type { RunContext } from '../context.ts';
import { checkOutputOf } from './check-output.ts';
import { landingsOfPlan } from './landings.ts';

export interface RegressionPromptValues {
  commit: string;
  brokenBy: string;
  /** The tasks that the commit landed. Empty if they are not in this plan. */
  laterTasks: Task[];
  /** The commands that a repair must keep passing. */
  alsoChecks: string[];
  output: string;
}

/** What the reviewer and the builder are told about a regression. The tasks are read from the plan at `origin`. */
export async function regressionPromptValues(
  run: RunContext,
  origin: string,
  regression: Regression,
): Promise<RegressionPromptValues> {
  const { commit, brokenBy, alsoCheck } = regression;
  const plan = await run.planAt(origin);
  const tasksOf = (ids: readonly string[]): Task[] => ids.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const inThisPlan = (await landingsOfPlan(run, plan, origin)).some((one) => one.commit === commit);
  return {
    commit: commit.slice(0, 10),
    brokenBy: listed(brokenBy),
    laterTasks: tasksOf(inThisPlan ? brokenBy : alsoCheck),
    alsoChecks: tasksOf(alsoCheck).flatMap(({ verify }) => verify ?? []),
    output: checkOutputOf(run, regression),
  };
}
