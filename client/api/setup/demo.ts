import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startGitHub } from '../../../demo/github/index.js';
import { usefulPartOf } from '../../../domain/follow/ci-task.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { shellQuote } from '../../../domain/text.ts';
import { packageFile } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';

/** Lets the demo work for a user who has no git identity, or whose signing key asks for confirmation. */
const GIT_CONFIG = {
  'user.name': 'ralph demo',
  'user.email': 'demo@example.invalid',
  'commit.gpgSign': 'false',
  'core.hooksPath': '/dev/null',
};

/** The variables that can hold a token or a setting, or name a server. Those that say how to run programs are kept. */
const USERS_VARIABLES =
  /^(?!RALPH_TEMPORAL_BIN$|RALPH_SANDBOX_MODE$|GIT_EXEC_PATH$)(?:RALPH|TEMPORAL|OTEL|GH|GITHUB|GIT)_/;

const BRANCH = 'ralph/cart';
const CI_JOBS = { test: 'node --test', changelog: 'sh ci/changelog.sh' };

export interface Demo {
  options: RunOptions;
  /** The demo's own RALPH_HOME. */
  home: string;
  /** The bare repository behind the stand-in for GitHub. */
  remote: string;
  /** The errors in the log of CI's last failure, and the last commit of the pull request. */
  readRepair(): Promise<{ errors: string[]; commit: string }>;
  /** Stops the stand-in, and every process of the demo's home. */
  close(): Promise<void>;
}

const scratchFolder = (): string => realpathSync(mkdtempSync(join(tmpdir(), 'ralph-demo-')));

/** Makes a scratch project, and returns the options that run a pipeline on it with the scripted agent. */
export const createDemo = (): Promise<RunOptions> => createProject(scratchFolder());

async function createProject(cwd: string): Promise<RunOptions> {
  cpSync(packageFile('demo/project'), cwd, { recursive: true });
  const git = new Git(cwd);
  await git.run(['init', '--quiet', '--initial-branch=main']);
  for (const [key, value] of Object.entries(GIT_CONFIG)) await git.run(['config', key, value]);
  await git.run(['add', '--all', '--force']);
  await git.run(['commit', '--quiet', '--message', 'Start the shopping cart']);
  const agentCommand = [process.execPath, packageFile('demo/agent.js')].map(shellQuote).join(' ');
  const title = 'A shopping cart that prints a receipt';
  const job = { kind: 'pipeline' as const, title, objective: title };
  return {
    cwd,
    job,
    branch: BRANCH,
    autonomous: true,
    agentCommand,
    verify: 'npm test',
    maxAttempts: 3,
  };
}

/** Hides the user's tokens and settings, including git's, from this process and from those that it starts. */
function isolate(folder: string, home: string): void {
  for (const name of Object.keys(process.env)) if (USERS_VARIABLES.test(name)) delete process.env[name];
  const gitConfig = join(folder, 'gitconfig');
  writeFileSync(gitConfig, '');
  Object.assign(process.env, {
    RALPH_HOME: home,
    RALPH_GITHUB_POLL: '500ms',
    GIT_CONFIG_GLOBAL: gitConfig,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_ALLOW_PROTOCOL: 'file',
  });
}

/**
 * Runs `ralph engine stop` once this process has ended, even by SIGKILL: a shell waits for a pipe from this
 * process to close. The returned function closes the pipe sooner, and waits until the engine has stopped.
 */
function stopEngineAtExit(cwd: string): () => Promise<unknown> {
  const command = [process.execPath, packageFile('dist/ralph.js'), 'engine', 'stop'];
  const shell = spawn('/bin/sh', ['-c', 'read -r line; exec "$@"', 'sh', ...command], {
    cwd,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const ended = once(shell, 'exit');
  return () => {
    shell.stdin.end();
    return ended;
  };
}

/**
 * Prepares `ralph demo`: the scratch project, a home of its own, and a stand-in for GitHub on loopback. This
 * changes the environment of the whole process.
 */
export async function openDemo(): Promise<Demo> {
  const folder = scratchFolder();
  const [home, remote] = [join(folder, 'home'), join(folder, 'demo/cart.git')];
  isolate(folder, home);
  const { job, ...options } = await createProject(join(folder, 'cart'));
  const git = new Git(options.cwd);
  await git.run(['init', '--quiet', '--bare', '--initial-branch=main', remote]);
  await git.run(['remote', 'add', 'origin', remote]);
  await git.run(['push', '--quiet', '--set-upstream', 'origin', 'main']);

  const github = await startGitHub({ repository: remote, ci: CI_JOBS, env: { ...process.env } });
  Object.assign(process.env, github.env);
  const stopEngine = stopEngineAtExit(folder);
  return {
    options: { ...options, job: job && { ...job, follow: true, merge: true } },
    home,
    remote,
    async readRepair() {
      const log = github.ci.checks.findLast(({ conclusion }) => conclusion === 'failure')?.log ?? '';
      return {
        errors: usefulPartOf(log).match(/^Error: .*/gm) ?? [],
        commit: await git.run(['--git-dir', remote, 'log', '-1', '--format=%h %s', BRANCH]),
      };
    },
    async close() {
      await stopEngine();
      await github.close();
    },
  };
}
