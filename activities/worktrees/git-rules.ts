import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { readIfPresent, replaceFile } from '../../workspace/files.ts';
import { namesIn } from '../../workspace/plan/locate.ts';
import type { SandboxRule } from '../../workspace/sandbox/tools.ts';
import { SETTINGS_FILE } from '../../workspace/store/checkout.ts';

const rulesOf = (access: SandboxRule[0], paths: readonly string[]): SandboxRule[] =>
  paths.map((path) => [access, path]);

/**
 * An agent may stage and commit, but cannot move a branch or change the hooks and settings that git uses
 * outside the sandbox.
 */
export function gitRules({ gitDir: own, work }: SandboxPolicy, writes: boolean): SandboxRule[] {
  // An agent that works in the user's checkout must not change `.git` or ralph's settings.
  if (own === null) return rulesOf('read', [join(work, '.git'), join(work, SETTINGS_FILE)]);
  const shared = (name: string): string => join(own, '../..', name);
  const readOnlyPaths = [
    shared(''),
    // Packs stay writable in a partial clone, where git fetches missing objects into new packs.
    ...(namesIn(shared('objects/pack')).some((name) => name.endsWith('.promisor'))
      ? []
      : [shared('objects/pack')]),
    shared('objects/info'),
    join(own, 'commondir'),
    join(own, 'gitdir'),
    join(own, 'config.worktree'),
  ];
  return [
    ...rulesOf('write', writes ? [own, shared('objects'), shared('lfs')] : []),
    ...rulesOf('read', readOnlyPaths),
  ];
}

/**
 * Points `git config` at a writable copy of the repository's configuration, because many `prepare` scripts
 * run that command.
 */
export function writableGitConfig({ gitDir, scratch }: SandboxPolicy): Record<string, string> {
  const copy = join(scratch, 'gitconfig');
  replaceFile(copy, (gitDir && readIfPresent(join(gitDir, '../../config'))) || '');
  return { GIT_CONFIG: copy };
}
