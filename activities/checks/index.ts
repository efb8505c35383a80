// Checks of commits that are on a branch, or about to be. Those of a candidate are in candidate.ts.
import type { CheckName } from '../../domain/attempt/attempt.ts';
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import type { Job } from '../context.ts';
import type { CheckVerdict, InRun } from '../contract.ts';
import { describeTrialRefusal } from '../landing/trial-commit.ts';
import { type BranchFault, branchFaultOn } from '../repair/branch-fault.ts';
import { setupError } from '../worktrees/setup.ts';
import { inCheckSlot, takeCheckSlot } from './check-slot.ts';
import { requirePlanPassesChecks } from './faults/plan.ts';
import { compareProjectChecks, warnIfFailing } from './project-checks.ts';
import { type ArtifactLocation, writeFeedback } from './project-command.ts';
import { storedOrRun } from './results/reuse.ts';
import { revisionOf } from './revision.ts';
import { SetupFailed } from './run-once.ts';
import { type OnCommit, ProjectTrial } from './trial.ts';

export interface Check {
  name: CheckName;
  command: string;
  /** The task whose own check this is. */
  taskId?: string;
}

/** No agent has changed a commit, so a set-up that fails there is thrown as an error for the user to fix. */
export async function onCommit<Result>(
  given: Job,
  commit: string,
  work: (job: Job, target: OnCommit) => Promise<Result>,
): Promise<Result> {
  const job = inCheckSlot(given);
  const { run } = job;
  const location = {
    owner: `${run.spec.runId}/${commit}`,
    folder: run.layout.projectCheck(commit),
    taskId: null,
    env: {},
  };
  await takeCheckSlot(job, location.owner, commit);
  try {
    return await work(job, { revision: await revisionOf(run, commit), on: 'commit', location });
  } catch (error) {
    throw error instanceof SetupFailed ? setupError(job, location, error.failed) : error;
  }
}

/** `branchFaultOn`, for a job that does not hold the check slot. */
export async function findBranchFault(given: Job, commit: string): Promise<BranchFault | null> {
  if (!given.run.repair) return null;
  return onCommit(given, commit, (job, { location }) => branchFaultOn(job, commit, location));
}

function forTask(location: ArtifactLocation, taskId: string | undefined): ArtifactLocation {
  return taskId === undefined ? location : { ...location, taskId, env: { RALPH_TASK_ID: taskId } };
}

function verdictOf({ failure, flaky }: CheckResult): CheckVerdict {
  return failure ? { passed: false, failure } : { passed: true, ...(flaky && { flaky }) };
}

export function tryTaskChecks(
  given: Job,
  { commit, taskIds }: InRun & { commit: string; taskIds: string[] },
): Promise<{ failing: string[] }> {
  return onCommit(given, commit, async (job, target) => {
    const failing: string[] = [];
    for (const taskId of taskIds) {
      const command = (await job.run.taskAt(commit, taskId)).task.verify ?? '';
      const location = forTask(target.location, taskId);
      if ((await storedOrRun(job, { ...target, kind: 'task', command, on: 'base', location })).failure)
        failing.push(taskId);
    }
    return { failing };
  });
}

/** Runs checks on a commit, and stops at the first that fails. */
export function checkCommit(given: Job, commit: string, checks: readonly Check[]): Promise<CheckVerdict> {
  return onCommit(given, commit, async (job, target) => {
    for (const { name, command, taskId } of checks) {
      const location = forTask(target.location, taskId);
      const result = await storedOrRun(job, {
        ...target,
        kind: name === 'task' ? 'task' : 'test',
        command,
        location,
      });
      if (!result.failure) continue;
      writeFeedback(location, result);
      return verdictOf(result);
    }
    return { passed: true };
  });
}

/** Fails if a project check is worse on `commit` than on `base`. */
export function checkForRegression(given: Job, base: string, commit: string): Promise<CheckVerdict> {
  return onCommit(given, commit, async (job, target) => {
    const compared = await compareProjectChecks(job, { ...target, base: await revisionOf(job.run, base) });
    const regressed = compared.find(({ difference }) => difference?.regressed);
    return regressed ? verdictOf(regressed.now) : { passed: true };
  });
}

/** Runs all of the project's checks on a commit. The verdict is that of its tests. */
export function checkProject(given: Job, { commit }: InRun & { commit: string }): Promise<CheckVerdict> {
  return onCommit(given, commit, async (job, target) => {
    const fault = await branchFaultOn(job, commit, target.location);
    if (fault) return { passed: false, failure: fault.failure };
    let verdict: CheckVerdict = { passed: true };
    for (const check of target.revision.checks) {
      const result = await storedOrRun(job, { ...target, ...check });
      warnIfFailing(job, check, result);
      if (check.kind === 'test') verdict = verdictOf(result);
    }
    return verdict;
  });
}

/** Like `checkProject`, before the first agent. Also tries a commit, and throws for a fault that no agent can fix. */
export function tryProject(given: Job, { commit }: InRun & { commit: string }): Promise<CheckVerdict> {
  return onCommit(given, commit, async (job, onHead) => {
    const { run } = job;
    // If a pull request has broken its own branch, its base shows whether this machine can do the work.
    const fault = await branchFaultOn(job, commit, onHead.location);
    const target = fault ? { ...onHead, revision: await revisionOf(run, fault.worksOn) } : onHead;
    const trial = new ProjectTrial(job, target, await run.planIfAny(commit));
    await trial.trySetup();
    await requirePlanPassesChecks(job, target);
    const tests = (await trial.tryChecks()).find(({ kind }) => kind === 'test');
    // Skip the trial commit for handed-in work: no builder is paid, and the real commit follows at once.
    const { refusal } = run.spec.verifyOnly ? {} : await trial.tryCommit();
    if (refusal?.excerpt.trim())
      run.journal.append('trial-commit', {
        event: 'warning',
        type: 'hook',
        message: describeTrialRefusal(refusal),
      });
    if (fault) return { passed: false, failure: fault.failure };
    return tests ? verdictOf(tests.result) : { passed: true };
  });
}
