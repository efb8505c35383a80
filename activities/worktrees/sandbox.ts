import { existsSync, mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { packageFile, readIfPresent, replaceFile } from '../../workspace/files.ts';
import { namesIn } from '../../workspace/plan/locate.ts';
import { findProgram } from '../../workspace/process/programs.ts';
import type { CommandLine } from '../../workspace/process/step.ts';
import { cachesOf, userCaches } from '../../workspace/sandbox/caches.ts';
import { type SandboxRule, sandboxedCommand } from '../../workspace/sandbox/tools.ts';
import { SETTINGS_FILE } from '../../workspace/store/checkout.ts';
import { underlyingProvider, unset, withheldFrom } from '../agents/credentials.ts';
import { PROVIDERS } from '../agents/providers/index.ts';
import type { SlotContext } from '../context.ts';

/** Who runs: an agent, or a command of the project's own. */
export type Runner = { provider: ProviderSpec; readOnly: boolean } | 'check' | 'setup';

const PROGRAMS = Object.values(PROVIDERS).flatMap(({ program }) => program ?? []);

const inHome = (path: string): string => resolve(homedir(), path.replace(/^~(?:\/|$)/, ''));
const each = (access: SandboxRule[0], paths: readonly string[]): SandboxRule[] =>
  paths.map((path) => [access, inHome(path)]);

/** A confined process could not make these itself. One that cannot be made here either is done without. */
function made(folders: string[]): string[] {
  for (const folder of folders.map(inHome).filter((path) => !path.endsWith('.json') && !existsSync(path))) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    } catch {}
  }
  return folders;
}

let caches: string[] | undefined;

/** An agent may stage and commit, but can move no branch, and cannot change what git runs outside the sandbox. */
function gitRules({ gitDir: own, work }: SandboxPolicy, writes: boolean): SandboxRule[] {
  // In the user's own folder, the settings must stay as they are too.
  if (own === null) return each('read', [join(work, '.git'), join(work, SETTINGS_FILE)]);
  const shared = (name: string): string => join(own, '../..', name);
  const fixed = [
    shared(''),
    // A partial clone fetches into new packs as it goes.
    ...(namesIn(shared('objects/pack')).some((name) => name.endsWith('.promisor'))
      ? []
      : [shared('objects/pack')]),
    shared('objects/info'),
    join(own, 'commondir'),
    join(own, 'gitdir'),
    join(own, 'config.worktree'),
  ];
  return [...each('write', writes ? [own, shared('objects'), shared('lfs')] : []), ...each('read', fixed)];
}

function rulesFor(bounds: SandboxPolicy, runner: Runner, writes: boolean): SandboxRule[] {
  const { env } = process;
  caches ??= made(
    Object.entries(cachesOf(env)).flatMap(([program, folders]) =>
      findProgram(program) ? folders.flatMap((folder) => folder || []) : [],
    ),
  );
  const program = typeof runner === 'object' && underlyingProvider(runner.provider).program;
  // A command of the user's own may be a script around any of them.
  const own = program === false ? [] : program ? [program] : PROGRAMS;
  const state = own.flatMap((one) => one.state(env));
  const config = env.XDG_CONFIG_HOME || '.config';
  const logins = [
    ...PROGRAMS.filter((other) => !own.includes(other)).map((other) =>
      join(other.state(env)[0] ?? '', other.login),
    ),
    env.TEMPORAL_CONFIG_FILE || join(config, 'temporalio'),
    // Git may fetch a private dependency with it.
    ...(runner === 'setup' ? [] : [join(env.GH_CONFIG_DIR || join(config, 'gh'), 'hosts.yml')]),
  ];
  return [
    ...each(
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
    // Any of these may lie in a folder that can be written.
    ...each('read', [
      '~',
      bounds.checkout,
      packageFile(''),
      ...made([
        join(env.XDG_CACHE_HOME || (process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'ralph'),
      ]),
    ]),
    // A reader's CLI may unpack itself into the user's cache.
    ...each('write', writes ? [...caches, ...made(bounds.sandbox.writable)] : made(userCaches(env))),
    ...each('write', [...(program ? made(state) : state), bounds.scratch]),
    ...each('none', [bounds.home, ...logins]),
    [writes ? 'write' : 'read', bounds.work],
    ...gitRules(bounds, writes),
  ];
}

/** Many a `prepare` script runs `git config`, which then has a copy to write to. */
function ownGitConfig({ gitDir, scratch }: SandboxPolicy): Record<string, string> {
  const copy = join(scratch, 'gitconfig');
  replaceFile(copy, (gitDir && readIfPresent(join(gitDir, '../../config'))) || '');
  return { GIT_CONFIG: copy };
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

/** Takes from a command the keys that are not its own and, where there is a sandbox, the right to write elsewhere. */
export function confine(bounds: SandboxPolicy, runner: Runner, command: CommandLine): CommandLine {
  const agent = typeof runner === 'object' ? runner : undefined;
  const env = { ...unset(withheldFrom(bounds, agent?.provider)), ...command.env };
  if (bounds.sandbox.tool === null) return { ...command, env };
  // A script of the user's own may need temporary files in any role, and a reader's worktree is thrown away.
  const writes = !agent?.readOnly || agent.provider.name === 'command';
  const own = { ...(!writes && { TMPDIR: bounds.scratch }), ...(runner === 'setup' && ownGitConfig(bounds)) };
  return {
    ...command,
    argv: sandboxedCommand(bounds.sandbox.tool, rulesFor(bounds, runner, writes), command.argv),
    env: { ...env, ...own },
  };
}
