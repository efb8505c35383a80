import { existsSync, mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { ProviderSpec } from '../domain/run-spec.ts';
import { packageFile } from '../workspace/files.ts';
import { findProgram } from '../workspace/programs.ts';
import { cachesOf } from '../workspace/sandbox/caches.ts';
import { confined, type Rule } from '../workspace/sandbox/tools.ts';
import { kinOf, unset, withheldFrom } from './agents/credentials.ts';
import type { Desk } from './context.ts';
import type { Command } from './process/step.ts';
import { PROVIDERS } from './providers/index.ts';

/** Who runs: an agent, or a command of the project's own. */
export type Runner = { provider: ProviderSpec; readOnly: boolean } | 'check' | 'setup';

const PROGRAMS = Object.values(PROVIDERS).flatMap(({ program }) => program ?? []);

const inHome = (path: string): string => resolve(homedir(), path.replace(/^~(?:\/|$)/, ''));
const each = (access: Rule[0], paths: readonly string[]): Rule[] =>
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
function gitRules({ slot: { worktree } }: Desk, writes: boolean): Rule[] {
  const own = worktree.gitDir;
  if (own === undefined) return [];
  const shared = (name: string): string => join(own, '../..', name);
  const fixed = [
    shared(''),
    shared('objects/pack'),
    shared('objects/info'),
    join(own, 'commondir'),
    join(own, 'gitdir'),
    join(own, 'config.worktree'),
  ];
  return [...each('write', writes ? [own, shared('objects'), shared('lfs')] : []), ...each('read', fixed)];
}

function rulesFor(desk: Desk, runner: Runner, writes: boolean): Rule[] {
  const { checkout, spec } = desk.run;
  const { env } = process;
  caches ??= made(
    Object.entries(cachesOf(env)).flatMap(([program, folders]) =>
      findProgram(program) ? folders.flatMap((folder) => folder || []) : [],
    ),
  );
  const program = typeof runner === 'object' && kinOf(runner.provider).program;
  // A command of the user's own may be a script around any of them.
  const own = program === false ? [] : program ? [program] : PROGRAMS;
  const state = own.flatMap((one) => one.state(env));
  const config = env.XDG_CONFIG_HOME || '.config';
  const logins = [
    ...PROGRAMS.filter((other) => !own.includes(other)).flatMap(({ logins }) => logins),
    env.TEMPORAL_CONFIG_FILE || join(config, 'temporalio'),
    // Git may fetch a private dependency with it.
    ...(runner === 'setup' ? [] : [join(env.GH_CONFIG_DIR || join(config, 'gh'), 'hosts.yml')]),
  ];
  return [
    ...each(
      'write',
      writes
        ? ['/tmp', '/var/tmp', tmpdir(), ...(process.platform === 'darwin' ? ['/var/folders'] : [])]
        : [],
    ),
    // Any of these may lie in a folder that can be written.
    ...each('read', [
      '~',
      checkout.root,
      packageFile(''),
      ...made([
        join(env.XDG_CACHE_HOME || (process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'ralph'),
      ]),
    ]),
    ...each('write', [
      ...caches,
      ...(program ? made(state) : state),
      ...spec.sandbox.writable,
      desk.slot.scratch,
    ]),
    ...each('none', [checkout.home.dir, ...logins]),
    [writes ? 'write' : 'read', desk.slot.worktree.dir],
    ...gitRules(desk, writes),
  ];
}

/** Takes from a command the keys that are not its own and, where there is a sandbox, the right to write elsewhere. */
export function confine(desk: Desk, runner: Runner, command: Command): Command {
  const { spec } = desk.run;
  const agent = typeof runner === 'object' ? runner : undefined;
  const env = { ...unset(withheldFrom(spec, agent?.provider)), ...command.env };
  if (spec.sandbox.tool === null) return { ...command, env };
  // A script of the user's own may need temporary files in any role, and a reader's worktree is thrown away.
  const writes = !agent?.readOnly || agent.provider.name === 'command';
  return {
    ...command,
    argv: confined(spec.sandbox.tool, rulesFor(desk, runner, writes), command.argv),
    env: writes ? env : { ...env, TMPDIR: desk.slot.scratch },
  };
}
