import { setTimeout as sleep } from 'node:timers/promises';
import { Obstacle } from '../../domain/errors.ts';
import type { RemoteCommit } from '../../domain/pipeline/repair.ts';
import { oneLine } from '../../domain/text.ts';
import { mask } from '../secrets/mask.ts';
import { digest } from '../store/digest.ts';
import type { Git } from './git.ts';
import { resolveCommit } from './refs.ts';

const TIMEOUT_MS = 10 * 60_000;
const LOCK_TRIES = 5;
export const FETCH = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
const ENV = { GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' };

/** Fetches the branch if this repository lacks the commit. Returns whether it has the commit now. */
export async function fetchCommit(git: Git, { remote, branch, commit }: RemoteCommit): Promise<boolean> {
  if (!(await resolveCommit(git, commit))) await fetchBranch(git, remote, branch);
  return !!(await resolveCommit(git, commit));
}

/** Fetches a branch from a git remote or a URL, and returns its tip. Null if there is no such branch. */
export async function fetchBranch(git: Git, remote: string, branch: string): Promise<string | null> {
  const isNamed = (await git.run(['remote'])).split('\n').includes(remote);
  const ref = isNamed
    ? `refs/remotes/${remote}/${branch}`
    : `refs/ralph/fetched/${digest(`${remote} ${branch}`)}`;
  for (let tried = 1; ; tried++) {
    const { ok, stderr } = await git.attempt([...FETCH, '--', remote, `+refs/heads/${branch}:${ref}`], {
      env: ENV,
      timeoutMs: TIMEOUT_MS,
    });
    if (ok) return resolveCommit(git, ref);
    if (/couldn't find remote ref/i.test(stderr)) return null;
    // Another run may be fetching the same branch.
    if (
      tried === LOCK_TRIES ||
      !/cannot lock ref|unable to update local ref|incorrect old value/.test(stderr)
    ) {
      const message = `git could not fetch ${branch} from ${remote}: ${stderr}`.replace(
        /\/\/[^/@\s]+@/g,
        '//',
      );
      throw new Obstacle(oneLine(mask(message), 400), 'Check that `git fetch` works, then try again.');
    }
    await sleep(100 * tried);
  }
}
