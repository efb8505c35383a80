import type { Git } from './git.ts';

export const listRemotes = async (git: Git): Promise<string[]> =>
  (await git.run(['remote'])).split('\n').filter(Boolean);

/** The remote that has a base branch: the named one, else the one that the branch tracks, else `origin`, else the first. */
export async function chooseRemote(
  git: Git,
  named: string | null,
  branch: string | null,
): Promise<string | null> {
  const remotes = await listRemotes(git);
  const tracked = branch && (await git.ask(['config', `branch.${branch}.remote`]));
  return named ?? [tracked, 'origin', remotes[0]].find((name) => name && remotes.includes(name)) ?? null;
}

/** The remote for work that is based on a branch: the named one, else the one that `git push` would use on that branch. */
export async function choosePushRemote(
  git: Git,
  named: string | null,
  branch: string | null,
): Promise<string | null> {
  return (
    named ||
    (branch && (await git.ask(['config', `branch.${branch}.pushRemote`]))) ||
    (await git.ask(['config', 'remote.pushDefault'])) ||
    chooseRemote(git, null, branch)
  );
}

/** A remote's URL as it is written in git's settings, and then as `insteadOf` rewrites it. `remote` may be a URL. */
export async function urlsOf(git: Git, remote: string, use: 'fetch' | 'push'): Promise<string[]> {
  const written =
    (use === 'push' && (await git.ask(['config', `remote.${remote}.pushurl`]))) ||
    (await git.ask(['config', `remote.${remote}.url`])) ||
    remote;
  const rewritten =
    (use === 'push' && (await git.ask(['remote', 'get-url', '--push', '--', remote]))) ||
    (await git.ask(['ls-remote', '--get-url', '--', remote])) ||
    written;
  return [...new Set([written, rewritten])];
}
