import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { confine } from '../../../activities/sandbox/confine.ts';
import { configureFilters } from '../../../activities/sandbox/filters.ts';
import type { SandboxPolicy } from '../../../domain/agent/conversation/spec.ts';
import { failureExcerpt } from '../../../domain/verification/checks/excerpt.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { isOutside } from '../../../workspace/config/trust/links.ts';
import { Git } from '../../../workspace/git/git.ts';
import { filesAround } from '../../../workspace/git/project-files.ts';
import { copySubmodules } from '../../../workspace/git/worktree/copied-submodules.ts';
import { copyIncludedFiles, includedFiles } from '../../../workspace/git/worktree/included.ts';
import { childEnvironment } from '../../../workspace/process/environment.ts';
import { choosePort } from '../../../workspace/process/ports.ts';
import { shell } from '../../../workspace/process/supervise.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { detectSetup } from '../../../workspace/toolchains/detect.ts';
import { openSettings } from '../plan/project.ts';
import { chooseSandbox } from '../preflight/sandbox.ts';
import { withTemporaryWorktree } from './temporary-worktree.ts';

const TIMEOUT_MS = 60 * 60_000;

export interface RerunResult {
  command: string;
  passed: boolean;
  excerpt: string;
}

/** `folder` is relative to the root of the checkout. */
type Step = { command: string; script?: string; folder: string };

interface CleanRun {
  commit: string;
  commands: readonly string[];
  /** By default the commit's first task. */
  taskId?: string;
  /** Runs before the commands. Its result is ignored, because the build is also a check of its own. */
  build?: string;
}

/** Checks out a commit in a new worktree, and runs the set-up and then the commands. Stops at the first failure. */
export async function runInCleanCheckout(
  checkout: Checkout,
  { project, setup, attempt, taskIds }: Evidence,
  { commit, commands, taskId = taskIds[0] ?? '', build }: CleanRun,
): Promise<RerunResult[]> {
  const git = new Git(checkout.root);
  const spec = checkout.spec.read();
  // The manifest comes with the repository, so its commands get the sandbox that a run's checks would get.
  const cwd = isOutside(checkout.root, project) ? checkout.root : join(checkout.root, project);
  const { sandbox } = await chooseSandbox(openSettings({ cwd }).settings.sandbox);
  return withTemporaryWorktree(checkout, async (worktree, folder) => {
    await worktree.create(commit);
    const policy: SandboxPolicy = {
      sandbox,
      keyVariables: spec?.keyVariables ?? [],
      home: checkout.home.dir,
      checkout: checkout.root,
      work: worktree.dir,
      gitDir: worktree.gitDir ?? null,
      scratch: folder,
    };
    await configureFilters(worktree, policy);
    await worktree.reset(commit);
    await worktree.prepareForProcess();
    await copyIncludedFiles(git, await includedFiles(git), worktree.dir);
    const variables = { RALPH_TASK_ID: taskId, RALPH_ATTEMPT: String(attempt) };
    const setupSteps = [
      ...(setup === null
        ? await detectSetup(await filesAround(git, commit, project), project)
        : [{ command: setup, folder: project }]),
    ].filter(({ command }) => command.trim() !== '');

    const results: RerunResult[] = [];
    const passes = async (runner: 'setup' | 'check', step: Step): Promise<boolean> => {
      const result = await runStep(policy, runner, step, variables);
      results.push(result);
      return result.passed;
    };
    if (existsSync(join(worktree.dir, '.gitmodules'))) {
      const fetch = { command: 'git submodule update --init --recursive', folder: '' };
      const result = await runStep(policy, 'setup', fetch, variables);
      if (result.passed) results.push(result);
      else if (!(await copySubmodules(checkout.root, worktree))) return [result];
    }
    for (const step of setupSteps) if (!(await passes('setup', step))) return results;
    if (build) await runStep(policy, 'check', { command: build, folder: project }, variables);
    for (const command of commands) if (!(await passes('check', { command, folder: project }))) break;
    return results;
  });
}

/** Runs a command without API keys, and redirected from the user's checkout to the worktree, as a run does. */
async function runStep(
  policy: SandboxPolicy,
  runner: 'setup' | 'check',
  { command, script, folder }: Step,
  variables: Record<string, string>,
): Promise<RerunResult> {
  const [cwd, log] = [join(policy.work, folder), join(policy.scratch, `${randomUUID()}.log`)];
  const { argv, env } = confine(policy, runner, {
    argv: shell(script ?? command),
    cwd,
    stdout: log,
    env: { ...variables, CI: 'true', RALPH_SLOT: '0', RALPH_PORT: String(await choosePort(undefined)) },
  });
  const { failed } = await execa('/bin/sh', ['-c', 'exec "$@" >"$0" 2>&1', log, ...argv], {
    cwd,
    env: childEnvironment(cwd, env),
    extendEnv: false,
    stdio: 'ignore',
    reject: false,
    timeout: TIMEOUT_MS,
  });
  const excerpt = failed ? mask(failureExcerpt(readEnds(log, 256 << 10).toString(), 1500)) : '';
  return { command, passed: !failed, excerpt };
}
