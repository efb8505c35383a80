import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { isWithin } from '../../domain/paths.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { ignoredHooksFolder } from '../../workspace/git/checkout/ignored-hooks.ts';
import { decryptedFolder } from '../../workspace/git/filters/worktree-filters.ts';
import { privateGitDir } from '../../workspace/git/worktree/private-repository.ts';
import { foldersUp, namesIn, realPath } from '../../workspace/paths.ts';
import type { SandboxRule } from '../../workspace/sandbox/tools.ts';
import { SETTINGS_FILE } from '../../workspace/store/checkout.ts';

function ignoredHooksRules(repository: string, work: string, writes: boolean): SandboxRule[] {
  const hooks = ignoredHooksFolder(repository);
  if (!hooks || !writes || !isWithin(work, hooks)) return [];
  try {
    mkdirSync(hooks, { recursive: true });
  } catch {
    // Only a path that exists can be mounted. If ralph cannot create the folder, neither can the process.
  }
  // A mounted folder cannot be renamed, so the hooks cannot be replaced by moving a folder above them.
  const above = foldersUp(dirname(hooks), work).filter((folder) =>
    [work, realPath(repository)].every((top) => folder !== top && isWithin(top, folder)),
  );
  return [...above.map((folder): SandboxRule => ['write', folder]), ['read', hooks]];
}

/** The parts of a git directory that name programs to run, or lead git to other settings. */
const GIT_CONTROLS = 'config config.worktree hooks info modules worktrees commondir gitdir'.split(' ');

function writableGitRules(gitDir: string): SandboxRule[] {
  // Only a path that exists can be mounted.
  if (existsSync(join(gitDir, 'config'))) mkdirSync(join(gitDir, 'hooks'), { recursive: true });
  return [['write', gitDir], ...GIT_CONTROLS.map((name): SandboxRule => ['read', join(gitDir, name)])];
}

/**
 * A process in the user's checkout must not change ralph's settings or hooks that git ignores. Only an approved git
 * command may write to `.git`.
 */
function checkoutRules(
  { checkout, work, nestedRepositories = [], writableGitDirs = [] }: SandboxPolicy,
  writes: boolean,
): SandboxRule[] {
  const top = isWithin(checkout, work) && !existsSync(join(work, '.git')) ? checkout : work;
  return [
    ...[top, ...nestedRepositories].flatMap((root) => ignoredHooksRules(root, realPath(work), writes)),
    ...[work, ...nestedRepositories].map((root): SandboxRule => ['read', join(root, '.git')]),
    ...writableGitDirs.flatMap(writableGitRules),
    ['read', join(work, SETTINGS_FILE)],
  ];
}

/** A token in a remote's URL, or in a header as CI systems set it. */
const LOGIN = /https?:\/\/[^/@\s]+@|^\s*(?:extraheader|password|passphrase)\s*=/im;

/** Where git-crypt and transcrypt keep their keys, and where they do for the user's other worktrees and submodules. */
function keysIn(gitDir: string): string[] {
  const nested = ['worktrees', 'modules'].flatMap((folder) =>
    namesIn(join(gitDir, folder)).map((name) => join(folder, name)),
  );
  return ['', ...nested]
    .flatMap((folder) => ['git-crypt', 'crypt'].map((name) => join(folder, name)))
    .filter((path) => existsSync(join(gitDir, path)));
}

function secretsIn(gitDir: string): string[] {
  const hasLogin = LOGIN.test(readIfPresent(join(gitDir, 'config'))?.toString() ?? '');
  // Submodules are cloned with the same login.
  return [...keysIn(gitDir), 'credentials', '.git-credentials', ...(hasLogin ? ['config', 'modules'] : [])];
}

/**
 * A process in a worktree uses the worktree's private repository. It can read the user's repository, except
 * for the parts that hold a login or a key. `readable` in the settings can open the whole git directory.
 */
export function gitRules(policy: SandboxPolicy, writes: boolean): SandboxRule[] {
  const { gitDir, work } = policy;
  if (gitDir === null) return checkoutRules(policy, writes);
  const shared = join(gitDir, '../..');
  const access = writes ? 'write' : 'read';
  return [
    ['read', shared],
    ...(policy.sandbox.readable.includes(shared) ? [] : secretsIn(shared)).map(
      (name): SandboxRule => ['none', join(shared, name)],
    ),
    ['read', decryptedFolder(work)],
    [access, privateGitDir(work)],
    [access, join(gitDir, 'modules')],
  ];
}
