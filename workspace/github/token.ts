import { execa } from 'execa';
import type { ForgeLocation } from '../../domain/forge/location.ts';
import { isLoopback } from '../network/proxy.ts';

type Server = Pick<ForgeLocation, 'apiUrl' | 'host'>;

const PUBLIC_VARIABLES = ['GH_TOKEN', 'GITHUB_TOKEN'];
const ENTERPRISE_VARIABLES = ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];
const GH_TIMEOUT_MS = 30_000;
const GH_KEPT_MS = 5 * 60_000;

/** What `gh` answered for each host. A poll must not start a process or open the keyring every time. */
const logins = new Map<string, { token: Promise<string | undefined>; until: number }>();

/**
 * GH_TOKEN and GITHUB_TOKEN are for github.com. They leave this machine for another server only if the same
 * environment names it, as it does in GitHub Actions on an Enterprise server.
 */
function variablesFor({ apiUrl, host }: Server, env: NodeJS.ProcessEnv): string[] {
  if (host === 'github.com') return PUBLIC_VARIABLES;
  const isNamed =
    env.GH_HOST === host ||
    [env.GITHUB_API_URL, env.RALPH_GITHUB_API_URL].some((url) => url?.replace(/\/+$/, '') === apiUrl);
  return [...ENTERPRISE_VARIABLES, ...(isNamed || isLoopback(host) ? PUBLIC_VARIABLES : [])];
}

async function askGh(host: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const { failed, stdout } = await execa('gh', ['auth', 'token', '--hostname', host], {
    // For some hosts, `gh` would only repeat these variables.
    env: { ...env, GH_TOKEN: undefined, GITHUB_TOKEN: undefined },
    extendEnv: false,
    reject: false,
    timeout: GH_TIMEOUT_MS,
    stdin: 'ignore',
  });
  const token = failed ? '' : stdout.trim();
  if (!token) forgetLogin(host);
  return token || undefined;
}

/** Makes the next request ask `gh` again, so that a new login takes effect at once. */
export function forgetLogin(host: string): void {
  logins.delete(host);
}

/** Finds the server's token in the environment, or else by running `gh auth token`. */
export async function findToken(
  server: Server,
  env: NodeJS.ProcessEnv = process.env,
): Promise<string | undefined> {
  const set = variablesFor(server, env)
    .map((name) => env[name]?.trim())
    .find(Boolean);
  if (set) return set;
  const { host } = server;
  if ((logins.get(host)?.until ?? 0) <= Date.now())
    logins.set(host, { token: askGh(host, env), until: Date.now() + GH_KEPT_MS });
  return logins.get(host)?.token;
}

/** How to give ralph a token for this server, as a sentence without its full stop. */
export function tokenAdvice(server: Server, env: NodeJS.ProcessEnv = process.env): string {
  const variables = variablesFor(server, env);
  const usual = variables.includes('GITHUB_TOKEN') ? 'GITHUB_TOKEN' : 'GH_ENTERPRISE_TOKEN';
  const hostname = server.host === 'github.com' ? '' : ` --hostname ${server.host}`;
  return `Set ${variables.find((name) => env[name]) ?? usual} or run \`gh auth login${hostname}\``;
}
