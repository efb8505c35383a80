import type { Dispatcher } from 'undici';
import { UserError } from '../../domain/errors.ts';
import { proxyFor, proxyVariable } from './proxy.ts';

let dispatcher: Dispatcher | undefined;

/**
 * Like `fetch`, but honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY. Use it for every request that may leave this
 * machine. Without a proxy, undici is never loaded.
 */
export const fetchWithProxy: typeof fetch = async (input, init) => {
  if (!['HTTP_PROXY', 'HTTPS_PROXY'].some((name) => proxyVariable(name, process.env)))
    return fetch(input, init);
  const { default: undici } = await import('undici');
  // The route is chosen for each origin, because a redirect may lead to a host that needs another route.
  // undici's EnvHttpProxyAgent is not used, because it sends loopback to the proxy and ignores CIDR ranges.
  dispatcher ??= new undici.Agent({
    factory(origin, options) {
      const proxy = proxyFor(new URL(origin));
      // Plain HTTP is not tunnelled, because many proxies allow CONNECT only to port 443.
      return proxy
        ? new undici.ProxyAgent({ uri: proxy.href, proxyTunnel: false })
        : new undici.Pool(origin, options);
    },
  });
  // Node's own fetch accepts a dispatcher only from some versions of undici.
  return (undici.fetch as unknown as typeof fetch)(input, { ...init, dispatcher } as RequestInit).catch(
    (error) => {
      throw error.cause instanceof UserError ? error.cause : error;
    },
  );
};
