import { existsSync, mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { packageFile } from '../../workspace/files.ts';
import { findProgram } from '../../workspace/process/programs.ts';
import type { CommandLine } from '../../workspace/process/step.ts';
import { cachesOf, userCaches } from '../../workspace/sandbox/caches.ts';
import {
  redirectedCommand,
  redirectedVariables,
  setupVariables,
} from '../../workspace/sandbox/redirect/index.ts';
import { type SandboxRule, sandboxedCommand } from '../../workspace/sandbox/tools.ts';
import { underlyingProvider, unset, withheldFrom } from '../agents/credentials.ts';
import { PROVIDERS } from '../agents/providers/index.ts';
import type { SlotContext } from '../context.ts';
import { gitRules } from './git-rules.ts';

/** What runs in the sandbox: an agent, or one of the project's own commands. */
export type Runner = { provider: ProviderSpec; readOnly: boolean } | 'check' | 'setup';

const PROGRAMS = Object.values(PROVIDERS).flatMap(({ program }) => program ?? []);

const inHome = (path: string): string => resolve(homedir(), path.replace(/^~(?:\/|$)/, ''));
const rulesOf = (access: SandboxRule[0], paths: readonly string[]): SandboxRule[] =>
  paths.map((path) => [access, inHome(path)]);

/**
 * Creates the missing folders, which a sandboxed process could not create itself. A folder that cannot be
 * created is skipped.
 */
function ensureFolders(folders: string[]): string[] {
  for (const folder of folders.map(inHome).filter((path) => !path.endsWith('.json') && !existsSync(path))) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    } catch {}
  }
  return folders;
}

let caches: string[] | undefined;

function rulesFor(policy: SandboxPolicy, runner: Runner, writes: boolean): SandboxRule[] {
  const { env } = process;
  caches ??= ensureFolders(
    Object.entries(cachesOf(env)).flatMap(([program, folders]) =>
      findProgram(program) ? folders.flatMap((folder) => folder || []) : [],
    ),
  );
  const program = typeof runner === 'object' && underlyingProvider(runner.provider).program;
  // A custom agent command may wrap any of the agent CLIs, so it can access the state of all of them.
  const own = program === false ? [] : program ? [program] : PROGRAMS;
  const state = own.flatMap((one) => one.state(env));
  const config = env.XDG_CONFIG_HOME || '.config';
  const logins = [
    ...PROGRAMS.filter((other) => !own.includes(other)).map((other) =>
      join(other.state(env)[0] ?? '', other.login),
    ),
    env.TEMPORAL_CONFIG_FILE || join(config, 'temporalio'),
    // Set-up may need the GitHub CLI's login to fetch a private dependency.
    ...(runner === 'setup' ? [] : [join(env.GH_CONFIG_DIR || join(config, 'gh'), 'hosts.yml')]),
  ];
  return [
    ...rulesOf(
      'write',
      writes
        ? [
            '/tmp',
            '/var/tmp',
            tmpdir(),
            env.XDG_RUNTIME_DIR || '/tmp',
            ...(process.platform === 'darwin' ? ['/var/folders'] : []),
          ]
        : [],
    ),
    // These folders are made read-only explicitly, because they may be inside a writable folder such as /tmp.
    ...rulesOf('read', [
      '~',
      policy.checkout,
      packageFile(''),
      ...ensureFolders([
        join(env.XDG_CACHE_HOME || (process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'ralph'),
      ]),
    ]),
    // The CLI of a read-only agent may need to unpack itself into the user's cache folder.
    ...rulesOf(
      'write',
      writes ? [...caches, ...ensureFolders(policy.sandbox.writable)] : ensureFolders(userCaches(env)),
    ),
    ...rulesOf('write', [...(program ? ensureFolders(state) : state), policy.scratch]),
    ...rulesOf('none', [policy.home, ...logins]),
    [writes ? 'write' : 'read', policy.work],
    ...gitRules(policy, writes),
  ];
}

export function sandboxPolicyOf({ run: { checkout, spec }, slot }: SlotContext): SandboxPolicy {
  return {
    sandbox: spec.sandbox,
    keyVariables: spec.keyVariables,
    home: checkout.home.dir,
    checkout: checkout.root,
    work: slot.worktree.dir,
    gitDir: slot.worktree.gitDir ?? null,
    scratch: slot.scratch,
  };
}

/** Makes a command in a worktree see that worktree's code, where it would have seen the user's checkout. */
function redirected(policy: SandboxPolicy, runner: Runner, command: CommandLine): CommandLine {
  // Without a git directory of its own, the command is meant to work in the user's checkout.
  if (policy.gitDir === null) return command;
  const variables = (runner === 'setup' ? setupVariables : redirectedVariables)(policy, command.env);
  const argv = command.argv.map((word, index) =>
    runner === 'check' && command.argv[index - 1] === '-c' ? redirectedCommand(policy, word) : word,
  );
  return { ...command, argv, env: { ...command.env, ...variables } };
}

/**
 * Removes the API keys that a command must not see from its environment, redirects the command from the user's
 * checkout to the worktree, and wraps the command in the sandbox if there is one.
 */
export function confine(policy: SandboxPolicy, runner: Runner, bare: CommandLine): CommandLine {
  const agent = typeof runner === 'object' ? runner : undefined;
  const command = redirected(policy, runner, {
    ...bare,
    env: { ...unset(withheldFrom(policy, agent?.provider)), ...bare.env },
  });
  if (policy.sandbox.tool === null) return command;
  // A custom agent command may need temporary files even in a read-only role. That is safe, because such a
  // role's worktree is discarded.
  const writes = !agent?.readOnly || agent.provider.name === 'command';
  const own = writes ? {} : { TMPDIR: policy.scratch };
  return {
    ...command,
    argv: sandboxedCommand(policy.sandbox.tool, rulesFor(policy, runner, writes), command.argv),
    env: { ...command.env, ...own },
  };
}
