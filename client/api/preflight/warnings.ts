import { placeIn } from '../../../domain/plan/task.ts';
import { crewOf, type RunOptions, type RunSpec } from '../../../domain/run/spec.ts';
import { listed } from '../../../domain/text.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import type { Project } from '../plan/project.ts';
import { firstProgram, requireProgram, requireSyntax, shellKnows } from './commands.ts';

/** Warns about crews and batches that will have no effect on this plan. */
export function optionWarnings(plan: Plan, options: RunOptions, crews: RunSpec['crews']): string[] {
  const warnings: string[] = [];
  const unknownCrew = plan.tasks.filter(
    (task) => task.status === 'todo' && task.crew && !crewOf({ crews }, task),
  );
  if (unknownCrew.length > 0 && Object.keys(crews).length > 0)
    warnings.push(
      `The crew of ${listed(unknownCrew.map(({ id }) => id))} is not in the settings, so the default agent builds.`,
    );
  if (
    (options.budget ?? options.greedy) &&
    plan.tasks.filter((task) => task.status === 'todo' && task.verify).length < 2
  ) {
    warnings.push('Only tasks with a check of their own can share an attempt, so these go one at a time.');
  }
  return warnings;
}

const PROGRAMS_LOOKED_UP = 20;

/** Returns warnings. A missing program in a task's check is only a warning, since an earlier task may install it. */
export async function checkCommands(
  { plan, name }: Project,
  projectCheck: string | null,
  setup: string[],
  provided: string[],
): Promise<string[]> {
  const open = plan.tasks.filter((task) => task.status === 'todo');
  const own = new Map(
    open.flatMap((task) =>
      task.verify ? [[task.verify, `${placeIn(name, task)}: the check of ${task.id}`] as const] : [],
    ),
  );
  const shared = new Map(setup.map((command) => [command, 'The set-up command']));
  if (projectCheck) shared.set(projectCheck, 'The project check');
  await requireSyntax(new Map([...own, ...shared]));
  for (const [command, source] of shared)
    if (!provided.includes(firstProgram(command) ?? '')) await requireProgram(command, source);

  const programs = new Map([...own].map(([command, source]) => [firstProgram(command) ?? '/', source]));
  const warnings = [...programs]
    .filter(([program]) => !program.includes('/') && !provided.includes(program))
    .slice(0, PROGRAMS_LOOKED_UP)
    .map(async ([program, source]) =>
      (await shellKnows(program)) ? [] : `${source} runs ${program}, which is not on PATH.`,
    );
  return (await Promise.all(warnings)).flat();
}
