// A trial commit shows whether the user's hooks accept a commit that changes no code. It lands nowhere.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { completionMarks } from '../../domain/plan/graph.ts';
import { newTask, type Task } from '../../domain/plan/task.ts';

import { pathsNamedIn } from '../../domain/verification/checks/environment-fault.ts';
import { failureLines } from '../../domain/verification/checks/excerpt.ts';

import type { ConfigEntry } from '../../workspace/git/config.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { resultIdOf } from '../checks/check-run.ts';
import { checkOutClean } from '../checks/check-slot.ts';
import {
  environmentError,
  faultOfCommand,
  repositoryPaths,
  textOfTasks,
} from '../checks/faults/environment.ts';
import type { ArtifactLocation } from '../checks/project-command.ts';
import { revisionOf } from '../checks/revision.ts';
import type { Job } from '../context.ts';
import { setupError } from '../worktrees/setup.ts';
import { type HookRefusal, quoteOf, runHooksAndReword, subjectError } from './commit-hooks.ts';
import { withCompletion } from './completion.ts';
import { CommitMessage, trailersOf } from './message.ts';

export interface TrialCommit {
  base: string;
  config: readonly ConfigEntry[];
  /** Undefined if a pipeline has not written its plan yet. */
  plan: Plan | undefined;
  /** The task that the commit marks as done. */
  task: Task | undefined;
  location: ArtifactLocation;
}

export function describeTrialRefusal({ excerpt }: HookRefusal): string {
  return `A commit hook refuses the code as it is now, so a task can land only if it fixes this too:\n${excerpt}`;
}

/** A hook's output often names these files, whatever the hook objects to. */
const HOOK_FILES =
  /(?:^|\/)(?:\.git|\.husky|\.?githooks|hooks|node_modules|\.venv)\/|package\.json$|pre-commit|lefthook/;

/** Whether a hook's output names a file that an agent could change. */
export function namesCode(job: Job, { excerpt }: HookRefusal): boolean {
  return pathsNamedIn(excerpt)
    .flatMap((word) => repositoryPaths(job, word))
    .some(
      (path) =>
        /\.\w+$/.test(path) &&
        !HOOK_FILES.test(path) &&
        !job.run.isBookkeeping(path) &&
        existsSync(join(job.slot.worktree.dir, path)),
    );
}

/** Whether the hook seems to run a project check that already fails. A task may fix that check. */
async function repeatsFailingCheck(
  job: Job,
  { base, location }: TrialCommit,
  refusal: HookRefusal,
): Promise<boolean> {
  const revision = await revisionOf(job.run, base);
  const lines = failureLines(refusal.excerpt).map((line) => line.trim());
  return revision.checks.some((check) => {
    const result = job.run.checkResults.read(resultIdOf({ ...check, revision, location }));
    return !!result?.failure && (lines.length === 0 || lines.some((line) => result.excerpt.includes(line)));
  });
}

/** Runs the hooks as a task's commit would, with its status and message but without its code. */
async function runTrialHooks(job: Job, trial: TrialCommit): Promise<HookRefusal | undefined> {
  const { run, slot } = job;
  const { base, config, plan, location } = trial;
  const failed = await checkOutClean(job, location, await revisionOf(run, base));
  if (failed) throw setupError(job, location, failed);
  slot.pristine = null;
  if (plan && trial.task) {
    const marks = completionMarks(plan.graph, [trial.task.id]);
    const documents = await withCompletion(job, plan, [trial.task], marks, undefined);
    await slot.worktree.staging.stageFiles(run.plans.texts(documents, true, await run.plans.at(base)));
  }
  const task = trial.task ?? newTask({ id: 'T1', title: 'Add the first feature', line: 1 });
  const trailers = trailersOf([task.id], 'reviewed', location.owner.slice(0, 60), '0'.repeat(64));
  const message = await CommitMessage.of(run, [task], undefined, trailers);
  const log = join(location.folder, 'commit-trial.log');
  const commit = { base, tree: await slot.worktree.git.run(['write-tree']), log, trial: true };
  const hooked = await runHooksAndReword(job, config, commit, message);
  if (!('refusal' in hooked)) return undefined;
  if (!hooked.refusal.ofMessage || hooked.refusal.timedOut) return hooked.refusal;
  const fault = faultOfCommand(job, hooked.refusal, '');
  throw fault ? environmentError('Your commit-msg hook', fault) : subjectError(message, hooked.refusal);
}

/**
 * Throws if the hooks refuse the trial commit for a cause that no agent can fix. Returns any other refusal. A
 * hook that prints nothing may only be refusing a commit without code, so that counts as a fault only with
 * `refusedWork`.
 */
export async function requireHooksAccept(
  job: Job,
  trial: TrialCommit,
  { refusedWork = false } = {},
): Promise<HookRefusal | undefined> {
  const refusal = await runTrialHooks(job, trial);
  if (!refusal) return undefined;
  const plannedWork = textOfTasks(trial.plan?.tasks.filter(({ status }) => status === 'todo') ?? []);
  const aboutCode = namesCode(job, refusal) || (await repeatsFailingCheck(job, trial, refusal));
  const fault = faultOfCommand(job, refusal, plannedWork);
  if (aboutCode && !refusal.timedOut && fault?.kind !== 'terminal' && fault?.kind !== 'program')
    return refusal;
  const isSilent = refusal.excerpt.trim() === '';
  if (isSilent && !refusedWork && !fault) return refusal;

  if (!isSilent)
    job.run.journal.append(`${trial.location.owner}/trial-commit`, {
      event: 'warning',
      type: 'hook',
      message: `A commit hook refuses a trial commit that changes no code:\n${refusal.excerpt}`,
    });
  if (fault) throw environmentError('A commit hook', fault);
  const output = isSilent ? ', and prints nothing.' : `: ${quoteOf(refusal)}`;
  throw new UserError(
    `A commit hook refuses even a commit that changes no code${output}`,
    /\bbranch/i.test(output)
      ? 'Switch to a branch that the hook accepts, or name one with `--branch`. Then run `ralph run`.'
      : 'Make `git commit` work in a fresh clone without a prompt. Then run `ralph run`.',
  );
}
