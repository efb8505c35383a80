import { UserError } from '../../../domain/errors.ts';
import { errorAt, type Problem, placeIn, type Task } from '../../../domain/plan/task.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { firstSyntaxError } from '../preflight/commands.ts';

/** The first check of an open task that is not a valid shell command. */
export async function shellProblems(tasks: readonly Task[]): Promise<Problem[]> {
  const checked = new Map(
    tasks.flatMap((task) => (task.status === 'todo' && task.verify ? [[task.verify, task] as const] : [])),
  );
  const fault = await firstSyntaxError([...checked.keys()]);
  const task = fault && checked.get(fault.command);
  return task ? [errorAt(task, `the check of ${task.id} ${fault.problem}`)] : [];
}

export async function requireValidChecks({ tasks }: Plan, name: string): Promise<void> {
  const [problem] = await shellProblems(tasks);
  if (problem) throw new UserError(`${placeIn(name, problem)}: ${problem.message}.`, 'Correct that command.');
}
