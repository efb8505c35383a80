import type { Octokit } from '@octokit/rest';
import { execa } from 'execa';
import type { RunSpec } from '../../domain/run/spec.ts';
import type { Git } from '../git/git.ts';
import { fetchWithProxy } from '../network/fetch.ts';

const PUBLIC_API = 'https://api.github.com';
const TIMEOUT_MS = 30_000;

export interface GitHubRepository {
  apiUrl: string;
  host: string;
  owner: string;
  repo: string;
}

/**
 * Picks the remote to use: the named one, else the branch's upstream remote, else `origin`, else the first.
 */
export async function chooseRemote(
  git: Git,
  named: string | null,
  branch: string | null,
): Promise<string | null> {
  const remotes = (await git.run(['remote'])).split('\n').filter(Boolean);
  const tracked = branch && (await git.ask(['config', `branch.${branch}.remote`]));
  return named ?? [tracked, 'origin', remotes[0]].find((name) => name && remotes.includes(name)) ?? null;
}

/**
 * Parses a remote URL as a GitHub repository. Returns null unless the host is github.com or the settings name
 * an API or repository.
 */
export function repositoryAt(
  url: string,
  { apiUrl, repository }: RunSpec['github'],
): GitHubRepository | null {
  const host = /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?([^:/]+)[:/]/.exec(url)?.[1] ?? '';
  const path = repository ?? url.replace(/(?:\.git)?\/*$/, '');
  const [owner, repo] = path.split(/[:/]/).slice(-2);
  const other = apiUrl !== null && apiUrl.replace(/\/$/, '') !== PUBLIC_API;
  if (!owner || !repo || !(other || repository || /^(?:ssh\.|www\.)?github\.com(?:-[\w-]+)?$/i.test(host)))
    return null;
  return other
    ? { apiUrl: apiUrl.replace(/\/$/, ''), host: new URL(apiUrl).hostname, owner, repo }
    : { apiUrl: PUBLIC_API, host: 'github.com', owner, repo };
}

export async function repositoryOf(
  git: Git,
  remote: string,
  settings: RunSpec['github'],
): Promise<GitHubRepository | null> {
  return repositoryAt((await git.ask(['config', `remote.${remote}.url`])) ?? remote, settings);
}

/** Finds a GitHub token in the environment, or else by running `gh auth token`. */
export async function findToken({ host }: GitHubRepository): Promise<string | undefined> {
  const set = process.env.GH_TOKEN || process.env.GITHUB_TOKEN;
  if (set) return set.trim();
  const { failed, stdout } = await execa('gh', ['auth', 'token', '--hostname', host], {
    reject: false,
    timeout: TIMEOUT_MS,
    stdin: 'ignore',
  });
  return failed ? undefined : stdout.trim() || undefined;
}

export async function connect({ apiUrl }: GitHubRepository, token: string | undefined): Promise<Octokit> {
  const { Octokit } = await import('@octokit/rest');
  const quiet = (): void => {};
  const timed: typeof fetch = (url, options) =>
    fetchWithProxy(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  return new Octokit({
    auth: token,
    baseUrl: apiUrl,
    userAgent: 'ralph',
    request: { fetch: timed },
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
  });
}
