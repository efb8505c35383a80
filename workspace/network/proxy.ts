import { BlockList, isIP } from 'node:net';
import { UserError } from '../../domain/errors.ts';

const LOOPBACK = ['localhost', '127.0.0.0/8', '0.0.0.0', '::1'];

/** Reads a proxy variable. As in curl, the lower-case name wins. */
export function proxyVariable(name: string, env: NodeJS.ProcessEnv): string {
  return (env[name.toLowerCase()] || env[name] || '').trim();
}

/** Whether `pattern`, which is a domain, an IP address or a CIDR range, covers the host. */
function coversHost(pattern: string, hostname: string): boolean {
  const bare = (name: string): string => name.toLowerCase().replace(/[[\]]|^\*?\.|\.$/g, '');
  const host = bare(hostname);
  const [name = '', bits] = bare(pattern).split('/');
  if (!isIP(name) || !isIP(host)) return name === '*' || host === name || host.endsWith(`.${name}`);
  const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
  const longest = isIP(name) === 4 ? 32 : 128;
  const prefix = bits === undefined ? longest : Number(/^\d+$/.exec(bits)?.[0]);
  if (!(prefix <= longest)) return false;
  const range = new BlockList();
  range.addSubnet(name, prefix, familyOf(name));
  return range.check(host, familyOf(host));
}

export function isLoopback(hostname: string): boolean {
  return LOOPBACK.some((pattern) => coversHost(pattern, hostname));
}

function isExempt(url: URL, env: NodeJS.ProcessEnv): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return (proxyVariable('NO_PROXY', env).match(/[^\s,]+/g) ?? []).some((entry) => {
    const [, pattern = entry, onlyPort = port] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? [];
    return onlyPort === port && coversHost(pattern, url.hostname);
  });
}

/** The proxy that the environment names for a URL. Undefined means a direct connection. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = proxyVariable(name, env);
  if (!value || isLoopback(url.hostname) || isExempt(url, env)) return undefined;
  const proxy = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return new URL(proxy);
  // The message leaves out the value, which may hold a password.
  throw new UserError(
    `${name} is not the URL of an HTTP or HTTPS proxy.`,
    `Set it to a URL such as http://proxy.example.com:3128, or add ${url.hostname} to NO_PROXY.`,
  );
}
