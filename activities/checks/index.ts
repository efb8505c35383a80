import { basename, relative } from 'node:path';
import type { CheckName } from '../../domain/attempt/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import { slug } from '../../domain/text.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { Job } from '../context.ts';
import type { CheckRequest, CheckVerdict, InRun } from '../contract.ts';
import { deleteReports } from '../gates/coverage.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { takeSlot } from '../worktrees/capture.ts';
import { ensureSetup } from '../worktrees/setup.ts';
import { type ArtifactLocation, locationOf, runCommand } from './project-command.ts';

const FAILURES_REMEMBERED = 50;
const BASELINE = '-baseline';

export interface Check {
  name: CheckName;
  command: string;
}

async function check(
  job: Job,
  location: ArtifactLocation,
  tree: string,
  { name, command }: Check,
  suffix = '',
): Promise<CheckVerdict> {
  const { run, slot } = job;
  const baseline = suffix.endsWith(BASELINE);
  const { end, log, failed } = await runCommand(job, location, {
    name: `${name}-check${suffix}`,
    label: name === 'project' ? 'the project check' : "the task's check",
    command,
    cwd: slot.workDir,
    tree,
    timeoutMs: run.spec.timeoutsMs.check,
    runner: 'check' as const,
    beforeStart: () => deleteReports(job),
  });
  const checkRun = digest(`${command}\n${tree}`);
  const { failedChecks } = slot.state;
  const passed = !failed;
  const flaky = passed && failedChecks.includes(checkRun);
  if (failed && !failedChecks.includes(checkRun))
    slot.save({ failedChecks: [...failedChecks, checkRun].slice(-FAILURES_REMEMBERED) });
  recordVerdicts(location.folder, [
    { by: 'check', name, command, tree, baseline, passed, log: basename(log) },
  ]);
  run.journal.append(`${location.owner}/${name}-check${suffix}-${tree}`, {
    event: 'check',
    taskId: location.taskId,
    name,
    command,
    passed,
    flaky,
    baseline,
    duration_ms: end.durationMs,
    excerpt: failed?.excerpt ?? '',
    log: relative(run.checkout.root, log),
  });
  return failed ? { passed: false, failure: failed.failure } : { passed: true, ...(flaky && { flaky }) };
}

/**
 * Runs a task's check or the project check. The command comes from the run's spec or from the plan at the
 * origin, where no agent can have changed it.
 */
export async function runCheck(
  job: Job,
  { input, tree, taskId, baseline }: CheckRequest,
): Promise<CheckVerdict> {
  const { run, slot } = job;
  const command =
    taskId === null ? await run.projectCheckAt(tree) : (await run.taskAt(input.origin, taskId)).task.verify;
  if (command === null) throw new Error('There is no such check to run.');

  const location = locationOf(run, input.key);
  if (!slot.worktree.exists) await slot.restore(tree);
  const failed = await ensureSetup(job, location, tree);
  if (failed) return { passed: false, failure: failed.failure };
  const against = baseline ? BASELINE : '';
  // If a task's check is the same command as the project check, use the same step, so that it runs only once.
  if (taskId === null || command === run.spec.projectCheck)
    return check(job, location, tree, { name: 'project', command }, against);
  const batchIndex = [...input.batchedTasks.map(({ id }) => id), ...input.alsoCheck].indexOf(taskId);
  return check(
    job,
    input.alsoCheck.includes(taskId) ? location : { ...location, taskId },
    tree,
    { name: 'task', command },
    (batchIndex === -1 ? '' : `-${batchIndex + 2}`) + against,
  );
}

/**
 * Runs set-up on code that no agent has changed. A failure is therefore thrown as an error for the user to
 * fix.
 */
export async function requireSetup(job: Job, location: ArtifactLocation, tree: string): Promise<void> {
  const failed = await ensureSetup(job, location, tree);
  if (!failed) return;
  const { command, excerpt, log } = failed;
  job.run.journal.append(`${location.owner}/setup-failed`, {
    event: 'warning',
    type: 'setup',
    message: `$ ${command}\n${excerpt}`,
  });
  throw new UserError(
    `Cannot prepare a worktree: ${failed.failure.detail}. Its output is in ${relative(job.run.checkout.root, log)}.`,
    'Fix that, or give another command as `setup` under [defaults] in .ralph.toml; then `ralph run` again.',
  );
}

async function checkOut(job: Job, commit: string): Promise<ArtifactLocation> {
  const { run, slot } = job;
  const owner = `${run.spec.runId}/${commit}`;
  const location: ArtifactLocation = {
    owner,
    folder: run.layout.projectCheck(commit),
    taskId: null,
    env: {},
  };
  if (slot.state.claim?.owner !== owner || !slot.claim.start) {
    await takeSlot(job, { owner, base: commit, ref: null });
    slot.update({ start: commit });
  }
  await requireSetup(job, location, commit);
  return location;
}

export async function tryTaskChecks(
  job: Job,
  { commit, taskIds }: InRun & { commit: string; taskIds: string[] },
): Promise<{ failing: string[] }> {
  const { run } = job;
  const location = await checkOut(job, commit);
  const failing: string[] = [];
  for (const [index, taskId] of taskIds.entries()) {
    const command = (await run.taskAt(commit, taskId)).task.verify ?? '';
    const checkRun = {
      name: `trial-${index + 1}-${slug(taskId)}`,
      label: 'the check',
      command,
      cwd: job.slot.workDir,
      tree: commit,
      runner: 'check' as const,
    };
    if ((await runCommand(job, location, { ...checkRun, timeoutMs: run.spec.timeoutsMs.check })).failed)
      failing.push(taskId);
  }
  return { failing };
}

/** Runs checks on a commit, and stops at the first that fails. */
export async function checkCommit(job: Job, commit: string, checks: readonly Check[]): Promise<CheckVerdict> {
  const location = await checkOut(job, commit);
  for (const one of checks) {
    // A step's result is stored under its name, so each command needs a name of its own.
    const suffix = one.name === 'task' ? `-${Number.parseInt(digest(one.command, 12), 16)}` : '';
    const verdict = await check(job, location, commit, one, suffix);
    if (!verdict.passed) return verdict;
  }
  return { passed: true };
}

export function checkProject(job: Job, { commit }: InRun & { commit: string }): Promise<CheckVerdict> {
  const command = job.run.spec.projectCheck;
  return checkCommit(job, commit, command === null ? [] : [{ name: 'project', command }]);
}
