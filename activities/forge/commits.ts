import { Obstacle } from '../../domain/errors.ts';
import type { PullRequest } from '../../domain/forge/forge.ts';
import type { ForgeLocation } from '../../domain/forge/location.ts';
import { oneLine } from '../../domain/text.ts';
import { fetchBranch } from '../../workspace/git/fetch.ts';
import type { Git } from '../../workspace/git/git.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';

export interface RemoteCommit {
  remote: string;
  branch: string;
  commit: string;
}

/** The remote that has the pull request's branch. Null if the branch is in somebody else's fork. */
export function remoteOf(
  { head }: Pick<PullRequest, 'head'>,
  { push, upstream }: ForgeLocation,
): string | null {
  return (
    [push, upstream].find(({ name }) => name.toLowerCase() === head.repository?.toLowerCase())?.remote ?? null
  );
}

/** Pushes without force. */
export async function pushCommit(git: Git, { remote, branch, commit }: RemoteCommit): Promise<void> {
  const { ok, stderr } = await git.attempt(
    ['push', '--quiet', '--', remote, `${commit}:refs/heads/${branch}`],
    { env: { GIT_TERMINAL_PROMPT: '0' } },
  );
  if (!ok)
    throw new Obstacle(
      `git could not push ${branch}: ${oneLine(stderr.replace(/\/\/[^/@\s]+@/g, '//'), 300)}`,
      'Check that `git push` works.',
    );
}

/** Fetches the branch, unless the commit is here already. */
export async function requireCommit(git: Git, { remote, branch, commit }: RemoteCommit): Promise<void> {
  if (await resolveCommit(git, commit)) return;
  await fetchBranch(git, remote, branch);
  if (!(await resolveCommit(git, commit)))
    throw new Obstacle(
      `${branch} on ${remote} does not have the commit ${commit.slice(0, 7)}.`,
      'Check the remote.',
    );
}
