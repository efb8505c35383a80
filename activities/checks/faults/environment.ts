// Tells whether a failed check or hook is the fault of the machine, and stops the run if it is.
import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import { UserError } from '../../../domain/errors.ts';
import { isWithinAny } from '../../../domain/paths.ts';
import type { Task } from '../../../domain/plan/task.ts';
import { describeFault, remedyFor } from '../../../domain/reporting/text/environment.ts';
import { type CheckResult, failuresIn, testsWith } from '../../../domain/verification/checks/check-result.ts';
import {
  type EnvironmentFault,
  type FailedCommand,
  type FaultContext,
  findEnvironmentFault,
} from '../../../domain/verification/checks/environment-fault.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { ignoredIn } from '../../../workspace/sandbox/redirect/checkout.ts';
import { ENV_FILE } from '../../../workspace/secrets/settings-files.ts';
import type { SlotContext } from '../../context.ts';
import { isReusable } from '../../worktrees/ignored-files.ts';

export function textOfTasks(tasks: readonly Task[]): string {
  return tasks
    .flatMap(({ title, description, acceptance }) => [title, description, ...acceptance])
    .join('\n');
}

const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

/** The ignored env files of the user's checkout that the worktree does not have. */
export function unsharedEnvFiles({ run, slot }: SlotContext): string[] {
  const { root } = run.checkout;
  return ignoredIn(root).filter(
    (path) =>
      ENV_FILE.test(basename(path)) && isFile(join(root, path)) && !existsSync(join(slot.worktree.dir, path)),
  );
}

/** The paths in the repository that a word of a command's output could mean. */
export function repositoryPaths({ run, slot }: SlotContext, word: string): string[] {
  const paths = isAbsolute(word) ? [relative(slot.worktree.dir, word)] : [join(run.spec.project, word), word];
  return paths.filter((path) => !path.startsWith('..'));
}

function faultContextOf(context: SlotContext, plannedWork: string): FaultContext {
  const { root } = context.run.checkout;
  const envFiles = unsharedEnvFiles(context);
  const namesIn = (file: string): string[] =>
    Object.keys(parseEnv(readIfPresent(join(root, file))?.toString() ?? ''));
  const isUnshared = (path: string): boolean =>
    isWithinAny(ignoredIn(root), path) &&
    !isReusable(path) &&
    !path.endsWith('.log') &&
    isFile(join(root, path)) &&
    !existsSync(join(context.slot.worktree.dir, path));
  return {
    plannedWork,
    unsharedVariables: new Map(
      envFiles.flatMap((file) =>
        namesIn(file).flatMap((name) => (name in process.env ? [] : [[name, file]])),
      ),
    ),
    unsharedFile(word) {
      const paths = repositoryPaths(context, word);
      // A package of a monorepo names its env file from its own folder.
      const envFile =
        envFiles.find((file) => paths.includes(file)) ?? envFiles.find((file) => file.endsWith(`/${word}`));
      const path = envFile ?? paths.find(isUnshared);
      return path === undefined ? undefined : { path, isEnvFile: path === envFile };
    },
  };
}

export function faultOfCommand(
  context: SlotContext,
  failed: FailedCommand,
  plannedWork: string,
): EnvironmentFault | undefined {
  return findEnvironmentFault(failed, faultContextOf(context, plannedWork));
}

export function faultOfCheck(
  context: SlotContext,
  result: CheckResult,
  plannedWork: string,
): EnvironmentFault | undefined {
  if (!result.failure) return undefined;
  return faultOfCommand(context, { ...result, failedTests: failuresIn(result) }, plannedWork);
}

/** The fault of a check that has passed before, with the same code or without one task's work. */
export function newFaultOfCheck(context: SlotContext, result: CheckResult): EnvironmentFault | undefined {
  const faultContext = { ...faultContextOf(context, ''), passedBefore: true };
  return findEnvironmentFault({ ...result, failedTests: failuresIn(result) }, faultContext);
}

/** The fault that keeps a check from passing any test. A check that passes some tests can still judge a task. */
export function blockingFault(
  context: SlotContext,
  result: CheckResult,
  plannedWork: string,
): EnvironmentFault | undefined {
  return testsWith(result, 'passed').length > 0 ? undefined : faultOfCheck(context, result, plannedWork);
}

/** Like `blockingFault`, for a task's own check. That check may fail for a file or program that the task is to make. */
export function blockingFaultOfTask(
  context: SlotContext,
  result: CheckResult,
  task: Task,
): EnvironmentFault | undefined {
  const fault = blockingFault(context, result, textOfTasks([task]));
  const mayBeTheWork =
    fault?.kind === 'program' ||
    fault?.kind === 'timeout' ||
    (fault?.kind === 'file' && !ENV_FILE.test(basename(fault.name)));
  return mayBeTheWork ? undefined : fault;
}

/** `subject` begins the sentence, and `alternative` is a sentence that offers another way to go on. */
export function environmentError(subject: string, fault: EnvironmentFault, alternative = ''): UserError {
  return new UserError(
    `${subject} ${describeFault(fault)}.${fault.line ? ` Its output says: ${fault.line}` : ''}`,
    `${remedyFor(fault)}. Then run \`ralph run\`. ${alternative}`.trim(),
  );
}
