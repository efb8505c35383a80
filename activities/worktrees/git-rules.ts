import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { privateGitDir } from '../../workspace/git/private-repository.ts';
import type { SandboxRule } from '../../workspace/sandbox/tools.ts';
import { SETTINGS_FILE } from '../../workspace/store/checkout.ts';

/**
 * A process in a worktree uses the worktree's private repository. Of the user's repository it can read only the
 * objects and the hooks, because the rest may hold a login or a key.
 */
export function gitRules({ gitDir, work }: SandboxPolicy, writes: boolean): SandboxRule[] {
  // A process in the user's checkout must not change `.git` or ralph's settings.
  if (gitDir === null) return ['.git', SETTINGS_FILE].map((name) => ['read', join(work, name)]);
  const shared = join(gitDir, '../..');
  const access = writes ? 'write' : 'read';
  return [
    ['none', shared],
    ...['objects', 'lfs/objects', 'hooks'].map((name): SandboxRule => ['read', join(shared, name)]),
    [access, privateGitDir(work)],
    [access, join(gitDir, 'modules')],
  ];
}
