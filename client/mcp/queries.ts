// The tools that only read.
import { action, taskId } from '../api/actions/action.ts';
import { progressOf, proofWarnings } from '../api/format/index.ts';
import { findTask } from '../api/plan/tasks.ts';
import { listDeadLetters } from '../api/run/recovery.ts';
import { explainSetAside } from '../api/set-aside.ts';
import { readStatus } from '../api/status/index.ts';
import { readStats } from '../api/status/stats.ts';
import { shownPlanChoice } from '../api/status/views/shown-plan.ts';

/** Enough tasks to show the state of a run without filling the agent's context. */
const TASKS_SHOWN = 200;

export const QUERIES = {
  status: action(
    `Shows the run and its tasks. If the plan has more than ${TASKS_SHOWN} tasks, lists only the first ${TASKS_SHOWN} that are not done. show_task has a task's criteria and what proved them.`,
    {},
    async ({ checkout, cwd }) => {
      const { tasks, ...status } = await readStatus(checkout, cwd);
      const shown =
        tasks.length > TASKS_SHOWN
          ? tasks.filter((task) => task.status !== 'done').slice(0, TASKS_SHOWN)
          : tasks;
      return {
        ...status,
        progress: progressOf(tasks),
        warnings: proofWarnings(tasks),
        tasks: shown.map(({ criteria, ...task }) => task),
      };
    },
  ),
  stats: action(
    'Shows how each provider and model has done in all runs of the plan: first-pass rate, attempts, refusals by cause and cost.',
    {},
    ({ checkout, cwd }) => readStats(checkout, cwd),
  ),
  show_task: action(
    'Shows the details of a task.',
    { taskId },
    async (context, input) => (await findTask(await shownPlanChoice(context), input.taskId)).task,
  ),
  dead_letters: action(
    "Lists the tasks that were set aside, with their causes and diagnoses. For one task, adds the failing output and the agent's last words.",
    { taskId: taskId.optional() },
    async ({ checkout }, input) =>
      input.taskId ? [await explainSetAside(checkout, input.taskId)] : listDeadLetters(checkout),
  ),
};
