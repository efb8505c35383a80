// Tries what a run depends on, before any agent is paid: set-up, the checks, the commit hooks and signing.
import type { Task } from '../../domain/plan/task.ts';

import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import type { EnvironmentFault } from '../../domain/verification/checks/environment-fault.ts';
import type { ProjectCheck } from '../../domain/verification/checks/project-check.ts';
import { requireSigning } from '../../workspace/git/commits/create.ts';
import { type ConfigEntry, readConfig } from '../../workspace/git/config.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import type { Job } from '../context.ts';
import { type HookRefusal, hasCommitHooks } from '../landing/commit-hooks.ts';
import { requireHooksAccept } from '../landing/trial-commit.ts';
import type { CheckRun } from './check-run.ts';
import {
  blockingFault,
  blockingFaultOfTask,
  environmentError,
  textOfTasks,
  unsharedEnvFiles,
} from './faults/environment.ts';
import { warnIfFailing } from './project-checks.ts';
import { storedOrRun } from './results/reuse.ts';
import { setUp } from './run-once.ts';

export type OnCommit = Pick<CheckRun, 'revision' | 'on' | 'location'>;

function alternativesTo({ kind, name }: EnvironmentFault): string {
  const taskMayFix = kind === 'program' || kind === 'file' || kind === 'variable';
  const byTask = taskMayFix
    ? `To have an agent fix this, add a task about the tests that names ${name}. `
    : '';
  return `${byTask}To use another check, pass --verify.`;
}

/** The parts of the trial. Each throws a `UserError` for a fault that no agent can fix. */
export class ProjectTrial {
  private readonly openTasks: Task[];
  /** An open task that waits for no other, if there is one. */
  private readonly firstTask: Task | undefined;

  constructor(
    private readonly job: Job,
    private readonly target: OnCommit,
    private readonly plan: Plan | undefined,
  ) {
    this.openTasks = plan?.tasks.filter(({ status }) => status === 'todo') ?? [];
    const parents = new Set(this.openTasks.map(({ parentId }) => parentId));
    const isDone = (id: string): boolean => plan?.graph.byId.get(id)?.status === 'done';
    this.firstTask = this.openTasks.find(({ id, dependsOn }) => !parents.has(id) && dependsOn.every(isDone));
  }

  async trySetup(): Promise<void> {
    await setUp(this.job, this.target.location, this.target.revision);
    await this.job.run.sharedInstalls.share(this.target.revision.codeId);
  }

  /**
   * Only a fault in the tests can stop the run. If another check fails here, tasks are not required to pass
   * it.
   */
  async tryChecks(): Promise<(ProjectCheck & { result: CheckResult })[]> {
    const { job, target } = this;
    const plannedWork = `${job.run.spec.options.job?.objective ?? ''}\n${textOfTasks(this.openTasks)}`;
    const results = [];
    for (const check of target.revision.checks) {
      const result = await storedOrRun(job, { ...target, ...check });
      const fault = check.kind === 'test' && blockingFault(job, result, plannedWork);
      if (fault) throw environmentError('The project check', fault, alternativesTo(fault));
      warnIfFailing(job, check, result);
      results.push({ ...check, result });
    }
    await this.tryFirstTaskCheck();
    return results;
  }

  /**
   * Runs the first task's own check, if an env file is missing from the worktree. Verification reuses the
   * stored result.
   */
  private async tryFirstTaskCheck(): Promise<void> {
    const { job, target, firstTask: task } = this;
    if (!task?.verify || unsharedEnvFiles(job).length === 0) return;
    const location = { ...target.location, taskId: task.id, env: { RALPH_TASK_ID: task.id } };
    const result = await storedOrRun(job, {
      ...target,
      kind: 'task',
      command: task.verify,
      on: 'base',
      location,
    });
    const fault = blockingFaultOfTask(job, result, task);
    if (fault) throw environmentError(`The check of ${task.id}`, fault);
  }

  /** Returns what there was to try, and the hooks' refusal if an agent may be able to fix its cause. */
  async tryCommit(): Promise<{ signed: boolean; hooked: boolean; refusal?: HookRefusal }> {
    const { job, plan, firstTask: task } = this;
    const { revision, location } = this.target;
    const config: ConfigEntry[] = await readConfig(job.run.git);
    const signed = await requireSigning(job.run.git, config, job.run.spec.timeoutsMs.check);
    if (!hasCommitHooks(job, config)) return { signed, hooked: false };
    const refusal = await requireHooksAccept(job, { base: revision.treeish, config, plan, task, location });
    return { signed, hooked: true, refusal };
  }
}
