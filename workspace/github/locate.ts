import { execa } from 'execa';
import type { ForgeLocation } from '../../domain/forge/location.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import type { Git } from '../git/git.ts';
import { choosePushRemote, chooseRemote, listRemotes, urlsOf } from '../git/remotes.ts';
import type { Reference } from './reference.ts';

type GitHubSettings = Pick<RunSpec['github'], 'apiUrl' | 'repository'>;
type Server = Pick<ForgeLocation, 'apiUrl' | 'host'>;

const PUBLIC: Server = { apiUrl: 'https://api.github.com', host: 'github.com' };
/** `github.com-work` is a common alias, which may be defined only on the machine where the URL was written. */
const PUBLIC_HOST = /^(?:ssh\.|www\.)?github\.com(?:-[\w-]+)?$/i;
const SSH_TIMEOUT_MS = 10_000;

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

function serverOf({ apiUrl }: GitHubSettings): Server {
  const url = apiUrl?.replace(/\/+$/, '') ?? PUBLIC.apiUrl;
  if (url === PUBLIC.apiUrl) return PUBLIC;
  return { apiUrl: url, host: new URL(url).hostname.replace(/^api\.(?=.+\.ghe\.com$)/, '') };
}

function parseUrl(url: string): { host: string; isSsh: boolean; name: string | null } {
  const [, scheme, host = '', path = url] =
    /^([\w+]+):\/\/(?:[^/]*@)?([^:/]*)(?::\d*)?(\/.*)$/.exec(url) ??
    /^()(?:[^@/]+@)?([^:/]+):(.*)$/.exec(url) ??
    [];
  const name = /(?:^|\/)([\w.-]+\/[\w.-]+)$/.exec(path.replace(/(?:\.git)?\/*$/, ''))?.[1] ?? null;
  return { host, isSsh: scheme === '' || !!scheme?.includes('ssh'), name };
}

/** The host behind an alias in the SSH settings. `-G` prints the settings, and connects to nothing. */
async function resolveSshAlias(git: Git, alias: string): Promise<string> {
  if (!/^\w[\w.-]*$/.test(alias)) return alias;
  const ssh = process.env.GIT_SSH_COMMAND || (await git.ask(['config', 'core.sshCommand'])) || 'ssh';
  const { stdout } = await execa('sh', ['-c', `${ssh} -G "$1"`, 'ssh', alias], {
    cwd: git.cwd,
    reject: false,
    stdin: 'ignore',
    timeout: SSH_TIMEOUT_MS,
  });
  return /^hostname (\S+)$/m.exec(stdout ?? '')?.[1] ?? alias;
}

/** The owner/name that the URLs of one remote lead to. If the user has named the API, any host is taken for GitHub. */
async function nameAt(git: Git, urls: readonly string[], server: Server): Promise<string | null> {
  const named = urls.map(parseUrl).filter(({ name }) => name !== null);
  const plain = named.find(({ host }) => server !== PUBLIC || PUBLIC_HOST.test(host));
  if (plain) return plain.name;
  const last = named.at(-1);
  return last?.isSsh && PUBLIC_HOST.test(await resolveSshAlias(git, last.host)) ? last.name : null;
}

/** A location is stored and shown, so it must hold no password. */
const withoutLogin = (url: string): string => url.replace(/^(https?:\/\/)[^/]*@/, '$1');

/**
 * Finds where the pull requests of a clone go. `remote` is the one that the settings name, and `branch` is the base
 * branch. Makes no request.
 */
export async function locateForge(
  git: Git,
  settings: GitHubSettings,
  { remote, branch }: { remote: string | null; branch: string | null },
): Promise<ForgeLocation | { reason: string }> {
  const [tracked, pushed] = await Promise.all([
    chooseRemote(git, remote, branch),
    choosePushRemote(git, remote, branch),
  ]);
  if (!tracked || !pushed) return { reason: 'This repository has no remote.' };
  const server = serverOf(settings);
  const fetchedFrom = async (one: string): Promise<string | null> =>
    nameAt(git, await urlsOf(git, one, 'fetch'), server);
  const notGitHub = (one: string): { reason: string } => ({
    reason: `The remote ${withoutLogin(one)} is not on ${server.host}. For GitHub Enterprise, set \`api_url\` under [github].`,
  });

  const name = settings.repository ?? (await fetchedFrom(tracked));
  if (!name) return notGitHub(tracked);
  let upstream = { name, remote: withoutLogin(tracked) };
  if (settings.repository) {
    const remotes = [tracked, ...(await listRemotes(git))];
    const names = await Promise.all(remotes.map(fetchedFrom));
    const match = remotes.find((_, index) => sameName(names[index] ?? '', name));
    // If no URL has this name, the setting is there to replace what the URL says.
    if (match) upstream = { name, remote: withoutLogin(match) };
    else if (pushed === tracked) return { ...server, upstream, push: upstream };
  }

  const pushUrls = await urlsOf(git, pushed, 'push');
  const pushName = await nameAt(git, pushUrls, server);
  if (!pushName) return pushed === tracked ? { ...server, upstream, push: upstream } : notGitHub(pushed);
  // A remote can fetch from the upstream repository and push to a fork. Then only the URL leads to the fork.
  const isOneRepository = sameName(pushName, (await fetchedFrom(pushed)) ?? '');
  const push = { name: pushName, remote: withoutLogin(isOneRepository ? pushed : (pushUrls[0] ?? pushed)) };
  return { ...server, upstream, push };
}

/** Where a referenced issue or pull request is. That is `own` itself, unless a URL names another repository. */
export function locateReference(
  { repository }: Reference,
  settings: GitHubSettings,
  own: ForgeLocation | { reason: string },
): ForgeLocation | { reason: string } {
  if (!repository) return own;
  const server = serverOf(settings);
  if (server === PUBLIC && !PUBLIC_HOST.test(repository.host))
    return {
      reason: `${repository.host} is not github.com. For GitHub Enterprise, set \`api_url\` under [github].`,
    };
  if ('upstream' in own && sameName(own.upstream.name, repository.name)) return own;
  const other = { name: repository.name, remote: `https://${repository.host}/${repository.name}.git` };
  return { ...server, upstream: other, push: other };
}
