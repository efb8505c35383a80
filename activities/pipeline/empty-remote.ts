import type { Git } from '../../workspace/git/git.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import type { BranchRange } from '../contract.ts';

const TIMEOUT_MS = 60_000;

/**
 * If the remote has no branch at all, returns the commit at which the base branch should start there, and the whole
 * history that pushing it will publish. A pull request needs a base, and the first branch to be pushed becomes the
 * repository's default.
 */
export async function baseForEmptyRemote(
  git: Git,
  remote: string,
  target: string,
  { base, head }: BranchRange,
): Promise<{ commit: string; history: BranchRange } | null> {
  if (await resolveCommit(git, `refs/remotes/${remote}/${target}`)) return null;
  const options = { env: { GIT_TERMINAL_PROMPT: '0' }, timeoutMs: TIMEOUT_MS };
  if ((await git.ask(['ls-remote', '--heads', '--', remote], options)) !== '') return null;
  // In a repository that had no commit, ralph's branch starts with an empty one.
  const commit =
    (await resolveCommit(git, base)) ??
    (await git.run(['rev-list', '--max-parents=0', '--first-parent', head]));
  return { commit, history: { head, base: await git.run(['hash-object', '-w', '-t', 'tree', '/dev/null']) } };
}
