import { UserError } from '../../../../domain/errors.ts';
import { acceptanceCriteria } from '../../../../domain/plan/criteria.ts';
import type { ActionContext } from '../../actions.ts';
import { type AttemptView, listAttempts } from '../../evidence/attempts.ts';
import { listTasks, type TaskDetail } from '../../plan/tasks.ts';
import { readTaskFindings, type TracedFinding } from './findings.ts';
import { shownPlanChoice } from './shown-plan.ts';
import { shownRun } from './shown-run.ts';

/** What a view shows of one task, beyond its entry in the run's status. */
export interface TaskPage {
  /** The task's own words. Null for an earlier run, because today's plan may say something else. */
  task:
    | (Pick<TaskDetail, 'title' | 'description' | 'verify' | 'constraints' | 'needsPerson'> & {
        criteria: string[];
      })
    | null;
  attempts: AttemptView[];
  findings: TracedFinding[];
}

/** The tasks of the shown plan. Empty if it cannot be read. */
export function listShownTasks(context: ActionContext): Promise<TaskDetail[]> {
  return shownPlanChoice(context)
    .then(listTasks)
    .catch((error) => (error instanceof UserError ? [] : Promise.reject(error)));
}

export async function readTaskPage(
  context: ActionContext,
  taskId: string,
  runId: string | undefined,
): Promise<TaskPage> {
  const { status, current } = await shownRun(context, runId);
  const [planned, attempts] = await Promise.all([
    current ? listShownTasks(context) : [],
    listAttempts(context, taskId, runId),
  ]);
  const view = status.tasks.find(({ id }) => id === taskId);
  const task = planned.find(({ id, title }) => id === taskId && title === view?.title);
  const findings = view ? readTaskFindings(context, view) : [];
  if (!task) return { task: null, attempts, findings };
  const { title, description, verify, constraints, needsPerson } = task;
  return {
    task: { title, description, verify, constraints, needsPerson, criteria: acceptanceCriteria(task) },
    attempts,
    findings,
  };
}
