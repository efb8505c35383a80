import { CHECK_KINDS, type ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import type { ProjectFolder } from '../../toolchains/folder.ts';
import { expandCommand } from './expand.ts';
import { scriptedChecks } from './scripts.ts';
import type { SimpleCommand } from './shell.ts';
import { isUtility, kindOf, selectionOf, toolOf } from './tools.ts';

/** A formatter or linter that gets more options still does the same job. A compiler may not. */
function isRepeatedBy(step: SimpleCommand, other: SimpleCommand): boolean {
  if (kindOf(step) !== 'format' && kindOf(step) !== 'lint')
    return step.words.join(' ') === other.words.join(' ');
  return selectionOf(step) === selectionOf(other) && step.words.every((word) => other.words.includes(word));
}

/** Chooses the checks that run beside `testCommand`, leaving out each check that another command already runs. */
export async function chooseOtherChecks(
  folder: ProjectFolder,
  testCommand: string | null,
  standardChecks: readonly ProjectCheck[],
): Promise<ProjectCheck[]> {
  const stepsOf = async (command: string): Promise<SimpleCommand[]> =>
    (await expandCommand(folder, command)).filter((step) => !isUtility(step));
  const testSteps = await stepsOf(testCommand ?? '');
  let chosen: { check: ProjectCheck; steps: SimpleCommand[] }[] = [];
  const alreadyRun = (): SimpleCommand[] => [...testSteps, ...chosen.flatMap(({ steps }) => steps)];
  const within = (part: SimpleCommand[], whole: SimpleCommand[]): boolean =>
    part.every((step) => whole.some((other) => isRepeatedBy(step, other)));

  for (const check of await scriptedChecks(folder)) {
    const all = await expandCommand(folder, check.command);
    const steps = all.filter((step) => !isUtility(step));
    // A script may use utilities alone, such as `! grep -r TODO src` or `cp -R src dist`.
    const usesUtilities =
      steps.length === 0 && all.some((step) => !/^(?:|echo|printf|true|:)$/.test(toolOf(step)));
    if (check.command === testCommand || (within(steps, alreadyRun()) && !usesUtilities)) continue;
    if (testSteps.length > 0 && within(testSteps, steps)) continue;
    if (check.kind !== 'build' && steps.some((step) => kindOf(step) === 'test' && within([step], testSteps)))
      continue;
    chosen = [
      ...chosen.filter((other) => other.steps.length === 0 || !within(other.steps, steps)),
      { check, steps },
    ];
  }
  for (const check of standardChecks) {
    const steps = await stepsOf(check.command);
    const tools = alreadyRun().map(toolOf);
    if (!steps.every((step) => tools.includes(toolOf(step)))) chosen.push({ check, steps });
  }
  return CHECK_KINDS.flatMap((kind) => chosen.flatMap(({ check }) => (check.kind === kind ? check : [])));
}
