import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { credentialVariables, unset, withheldFrom } from '../../../activities/agents/credentials.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { failureExcerpt } from '../../../domain/verification/excerpt.ts';
import { detectSetup } from '../../../workspace/config/toolchain.ts';
import { Git } from '../../../workspace/git/git.ts';
import { copyIncludedFiles, includedFiles } from '../../../workspace/git/included.ts';
import { filesAround } from '../../../workspace/git/project-files.ts';
import { Worktree } from '../../../workspace/git/worktree.ts';
import { childEnvironment } from '../../../workspace/process/environment.ts';
import { choosePort } from '../../../workspace/process/ports.ts';
import {
  redirectedCommand,
  redirectedVariables,
  setupVariables,
} from '../../../workspace/sandbox/redirect/index.ts';
import { mask } from '../../../workspace/sandbox/secrets.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';

const TIMEOUT_MS = 60 * 60_000;

export interface RerunResult {
  command: string;
  passed: boolean;
  excerpt: string;
}

export interface CleanRun {
  commit: string;
  commands: readonly string[];
  taskId: string;
}

/** Checks out a commit in a new worktree, and runs the set-up and then the commands. Stops at the first failure. */
export async function runInCleanCheckout(
  checkout: Checkout,
  { project, setup, attempt }: Evidence,
  { commit, commands, taskId }: CleanRun,
): Promise<RerunResult[]> {
  const git = new Git(checkout.root);
  const spec = checkout.spec.read();
  const withheld = spec ? withheldFrom(spec) : credentialVariables();
  checkout.home.create();
  const folder = mkdtempSync(checkout.home.path('rerun-'));
  const worktree = new Worktree(git, folder, join(folder, basename(checkout.root) || 'root'));
  try {
    await worktree.create(commit);
    await worktree.reset(commit);
    await copyIncludedFiles(git, await includedFiles(git), worktree.dir);
    const steps = [
      ...(existsSync(join(worktree.dir, '.gitmodules'))
        ? [{ command: 'git submodule update --init --recursive', folder: '' }]
        : []),
      ...(setup === null
        ? await detectSetup(await filesAround(git, commit, project), project)
        : [{ command: setup, folder: project }]),
      ...commands.map((command) => ({ command, folder: project })),
    ];
    const target = { checkout: checkout.root, work: worktree.dir, scratch: join(folder, '.scratch') };
    const results: RerunResult[] = [];
    for (const [index, { command, folder: where }] of steps
      .filter((step) => step.command.trim() !== '')
      .entries()) {
      const [cwd, log] = [join(worktree.dir, where), join(folder, `${index}.log`)];
      const isCheck = commands.includes(command);
      const env = childEnvironment(cwd, {
        ...(isCheck ? redirectedVariables : setupVariables)(target),
        ...unset(withheld),
        CI: 'true',
        RALPH_SLOT: '0',
        RALPH_PORT: String(await choosePort(undefined)),
        RALPH_TASK_ID: taskId,
        RALPH_ATTEMPT: String(attempt),
      });
      const script = [
        '-c',
        'exec /bin/sh -c "$1" >"$2" 2>&1',
        'ralph',
        isCheck ? redirectedCommand(target, command) : command,
        log,
      ];
      const { failed } = await execa('/bin/sh', script, {
        cwd,
        env,
        extendEnv: false,
        stdio: 'ignore',
        reject: false,
        timeout: TIMEOUT_MS,
      });
      results.push({
        command,
        passed: !failed,
        excerpt: failed ? mask(failureExcerpt(readEnds(log, 256 << 10).toString(), 1500)) : '',
      });
      if (failed) break;
    }
    return results;
  } finally {
    await worktree.remove();
    rmSync(folder, { recursive: true, force: true });
  }
}
