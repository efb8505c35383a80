// Decides what a sandboxed process can read and write. The rules for git are in git-rules.ts.
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { isWithin } from '../../domain/paths.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { packageFile } from '../../workspace/files.ts';
import { realPath } from '../../workspace/paths.ts';
import { prepareCaches } from '../../workspace/sandbox/caches.ts';
import { ignoredFileRules } from '../../workspace/sandbox/ignored-in-checkout.ts';
import { grantedLoginRules, hiddenLogins, type LoginKind } from '../../workspace/sandbox/logins.ts';
import { pipEnvironmentOf } from '../../workspace/sandbox/python-environment.ts';
import { stateFolderRules } from '../../workspace/sandbox/state-folder.ts';
import { tokenFiles, writeCopy } from '../../workspace/sandbox/token-files.ts';
import type { SandboxRule } from '../../workspace/sandbox/tools.ts';
import { ensureFolder, inHome, pathsIn } from '../../workspace/sandbox/user-paths.ts';
import { WorktreesFolder } from '../../workspace/store/worktrees-folder.ts';
import { loginsOf, underlyingProvider } from '../agents/credentials.ts';
import { PROVIDERS } from '../agents/providers/index.ts';
import type { AgentProgram } from '../agents/providers/provider.ts';
import { gitRules } from './git-rules.ts';

/** What runs in the sandbox: an agent, or one of the project's own commands. */
export type Runner = { provider: ProviderSpec; readOnly: boolean } | 'check' | 'setup';

export interface SandboxedProcess {
  runner: Runner;
  argv: readonly string[];
  /** The variables that the process has before the sandbox changes any. */
  env: NodeJS.ProcessEnv;
}

const PROGRAMS = [...new Set(Object.values(PROVIDERS).flatMap(({ program }) => program ?? []))];

const rulesOf = (access: SandboxRule[0], paths: readonly string[]): SandboxRule[] =>
  paths.map((path) => [access, inHome(path)]);

export const cachesOf = ({ home }: SandboxPolicy): string => join(home, 'caches');

/** A custom agent command may need temporary files in a read-only role too. Such a role's changes are discarded. */
export const mayWrite = (runner: Runner): boolean =>
  typeof runner === 'string' || !runner.readOnly || runner.provider.name === 'command';

/** The agent CLIs whose login and state a process may use. A custom agent command may wrap any of them. */
function programsOf(runner: Runner): AgentProgram[] {
  if (typeof runner === 'string') return [];
  const { program } = underlyingProvider(runner.provider);
  return program ? [program] : PROGRAMS;
}

function grantedTo(runner: Runner, checkout: string): LoginKind[] {
  if (runner === 'check') return [];
  // Git's credential helpers, the GitHub CLI and Poetry keep their tokens in the keyring.
  return runner === 'setup' ? ['dependencies', 'keyring'] : loginsOf(runner.provider, checkout);
}

/** Whether the settings leave a path hidden. */
function staysHidden({ sandbox }: SandboxPolicy): (path: string) => boolean {
  const opened = [...sandbox.readable, ...sandbox.writable].map((path) => realPath(inHome(path)));
  return (path) => !opened.some((folder) => isWithin(folder, realPath(path)));
}

/** The rules that hide what is not this process's own. */
export function hidingRules(policy: SandboxPolicy, { runner, argv, env }: SandboxedProcess): SandboxRule[] {
  const own = programsOf(runner);
  const logins = PROGRAMS.filter((other) => !own.includes(other)).flatMap((other) =>
    other.logins(process.env),
  );
  // Set-up may copy files from the checkout, and a process with no git directory of its own works in the checkout.
  const seesCheckout = runner === 'setup' || policy.gitDir === null;
  const agentCommand = typeof runner === 'object' ? runner.provider.command : '';
  const isHidden = staysHidden(policy);
  return [
    ...rulesOf('none', [...hiddenLogins(process.env, grantedTo(runner, policy.checkout)), ...logins]),
    ...(seesCheckout ? [] : ignoredFileRules(policy.checkout, { env, argv, agentCommand })),
  ].filter(([access, path]) => access !== 'none' || isHidden(path));
}

/**
 * Replaces XDG_RUNTIME_DIR, which holds the sockets of the user's session and systemd's units. What a variable
 * names in there stays readable, such as the Node that fnm puts on PATH.
 */
function runtimeFolderRules(env: NodeJS.ProcessEnv): SandboxRule[] {
  const [folder] = pathsIn(env.XDG_RUNTIME_DIR);
  if (!folder) return [];
  const named = Object.values(env)
    .flatMap((value) => pathsIn(value))
    .filter((path) => path !== folder && isWithin(folder, path))
    .map((path) => relative(folder, path).split('/')[0] ?? '');
  const kept = [...named, ...(env.WAYLAND_DISPLAY ? [env.WAYLAND_DISPLAY] : [])];
  return [['temporary', folder], ...kept.map((name): SandboxRule => ['read', join(folder, name)])];
}

function agentStateRules({ checkout }: SandboxPolicy, runner: Runner, onMac: boolean): SandboxRule[] {
  const own = programsOf(runner);
  return own.flatMap((program) => [
    ...program.state(process.env).flatMap((folder) => {
      const path = inHome(folder.path);
      return stateFolderRules({ ...folder, path: own.length === 1 ? ensureFolder(path) : path }, !onMac);
    }),
    ...rulesOf('read', program.memory?.(process.env, checkout) ?? []),
  ]);
}

/** The rules for a process, and the variables that lead its tools to the folders that it may use. */
export function sandboxOf(
  policy: SandboxPolicy,
  sandboxed: SandboxedProcess,
  onMac = process.platform === 'darwin',
): { rules: SandboxRule[]; variables: Record<string, string> } {
  const { runner, env } = sandboxed;
  const writes = mayWrite(runner);
  const writable = (writes ? policy.sandbox.writable : [])
    .map(inHome)
    .map((path) => (path.endsWith('.json') ? path : ensureFolder(path)));
  const caches = prepareCaches(env, {
    root: cachesOf(policy),
    work: policy.work,
    inCheckout: policy.gitDir === null,
    writable,
    onMac,
  });
  const isHidden = staysHidden(policy);
  const copies = (runner === 'setup' ? [] : tokenFiles(process.env))
    .filter(({ path }) => isHidden(path))
    .map((file) => ({ ...file, copy: writeCopy(file, join(policy.home, 'without-tokens')) }));
  const granted = grantedLoginRules(process.env, grantedTo(runner, policy.checkout));
  const temporary = ['/tmp', '/var/tmp', tmpdir(), ...(onMac ? ['/var/folders'] : [])];

  // A deeper path overrides its parents. For the same path, the later rule wins.
  const rules: SandboxRule[] = [
    ...runtimeFolderRules(env),
    ...rulesOf('read', [...policy.sandbox.readable, ...policy.sandbox.writable]),
    ...rulesOf(writes ? 'write' : 'read', temporary),
    // These folders are made read-only explicitly, because they may be inside a writable folder such as /tmp.
    ...rulesOf('read', ['~', policy.checkout, packageFile('')]),
    ...[...caches.rules, ...agentStateRules(policy, runner, onMac)].filter(
      ([, path]) => !writable.some((folder) => isWithin(folder, path)),
    ),
    // ralph runs the Temporal CLI from its own cache, so that cache stays read-only even in a writable folder.
    ...rulesOf('read', [join(process.env.XDG_CACHE_HOME || (onMac ? 'Library/Caches' : '.cache'), 'ralph')]),
    ...granted.filter(([access]) => access === 'read' || runner !== 'setup'),
    ...rulesOf('write', [...writable, ensureFolder(policy.scratch)]),
    ...hidingRules(policy, sandboxed),
    ...copies.flatMap(({ path, copy }): SandboxRule[] => [
      ['read', path, copy],
      ['read', copy],
    ]),
    ...rulesOf('none', [policy.home, new WorktreesFolder(policy.home).dir]),
    ...rulesOf(writes ? 'write' : 'read', [
      policy.work,
      ...(policy.gitDir === null ? [] : [pipEnvironmentOf(policy.work)]),
    ]),
    ...gitRules(policy, writes),
  ];
  // macOS cannot put a copy in the place of a file, so the tool is told where the copy is.
  const redirected = copies.flatMap(({ variable, copy }) => (onMac && variable ? [[variable, copy]] : []));
  return { rules, variables: { ...caches.variables, ...Object.fromEntries(redirected) } };
}
