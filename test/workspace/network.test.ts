import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../activities/agents/builtin/model/vendors.ts';
import { openForge } from '../../workspace/github/index.ts';
import { fetchWithProxy } from '../../workspace/network/fetch.ts';
import { proxyFor } from '../../workspace/network/proxy.ts';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['https://a.test', { HTTPS_PROXY: 'http://p:1' }, 'http://p:1/'],
  ['https://a.test', { https_proxy: 'p:2', HTTPS_PROXY: 'http://p:1' }, 'http://p:2/'],
  ['https://a.test', { https_proxy: '', HTTPS_PROXY: 'https://p' }, 'https://p/'],
  ['http://a.test', { HTTP_PROXY: 'http://p:1', HTTPS_PROXY: 'http://p:2' }, 'http://p:1/'],
  ['https://a.test', { HTTP_PROXY: 'http://p:1' }, undefined],
  ['https://a.test', { HTTPS_PROXY: 'http://p:1', NO_PROXY: 'a.test' }, undefined],
])('the proxy for %s with %j is %s', (url, env, expected) => {
  expect(proxyFor(new URL(url), env)?.href).toBe(expected);
});

test.each([
  ['localhost:8080', '', true],
  ['app.localhost', '', true],
  ['127.0.0.2', '', true],
  ['[::1]:8080', '', true],
  ['127.a.test', '', false],
  ['a.test', '*', true],
  ['b.a.test', 'x.test, A.test', true],
  ['a.test', '.a.test', true],
  ['b.a.test', '*.a.test', true],
  ['ba.test', 'a.test', false],
  ['a.test', 'a.test:443', true],
  ['a.test:8443', 'a.test:443', false],
  ['192.0.2.7', '192.0.2.0/24', true],
  ['192.0.2.7', '192.0.2.8,192.0.2.0/99,192.0.2.0/', false],
  ['[2001:db8::1]', '2001:db8::/32', true],
  ['[2001:db8::1]', '[2001:db8::1]:443', true],
])('%s with no_proxy=%j is reached directly: %s', (host, exempt, direct) => {
  expect(!proxyFor(new URL(`https://${host}`), { https_proxy: 'p:1', no_proxy: exempt })).toBe(direct);
});

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

function useProxy(url) {
  for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, url);
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');
}

/** A proxy that forwards nothing. It answers plain requests itself, and refuses tunnels. */
async function startProxy(answer) {
  const requests = [];
  const note = ({ method, url, headers }) =>
    requests.push(`${method} ${url} ${atob(headers['proxy-authorization'].slice('Basic '.length))}`);
  const server = createServer((request, response) => {
    note(request);
    answer(response);
  }).on('connect', (request, socket) => {
    note(request);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  useProxy(`http://me:p%40ss@${await listen(server)}`);
  return requests;
}

test('a request goes through the proxy with its login, and a redirect to loopback does not', async () => {
  const local = await listen(createServer((_, response) => response.end('direct')));
  const requests = await startProxy((response) =>
    response.writeHead(302, { location: `http://${local}` }).end(),
  );

  expect(await (await fetchWithProxy('http://plain.test/a')).text()).toBe('direct');
  await expect(fetchWithProxy('https://secure.test/a')).rejects.toThrow('fetch failed');
  expect(requests).toEqual(['GET http://plain.test/a me:p@ss', 'CONNECT secure.test:443 me:p@ss']);
});

test("GitHub and each of the built-in agent's vendors are reached through the proxy", async () => {
  const requests = await startProxy((response) => response.writeHead(418).end());
  const upstream = { name: 'me/app', remote: 'origin' };
  const github = { apiUrl: 'http://github.test', host: 'github.test', upstream, push: upstream };
  await expect(openForge(github, { GH_ENTERPRISE_TOKEN: 'token' }).viewer()).rejects.toThrow('answered 418');
  for (const [name, mode] of [
    ['deepseek'],
    ['anthropic'],
    ['openai'],
    ['openai', 'responses'],
    ['azure-foundry'],
  ]) {
    const { model } = await connect(
      { name, mode, model: 'm', baseUrl: `http://${name}.test` },
      'key',
      'id',
      false,
    );
    await expect(model.doStream({ prompt: [] })).rejects.toMatchObject({ statusCode: 418 });
  }
  expect(requests).toHaveLength(6);
});

test('a proxy that wants a login fails the request', async () => {
  await startProxy((response) => response.writeHead(407).end());
  await expect(fetchWithProxy('http://login.test')).rejects.toMatchObject({
    cause: { message: expect.stringContaining('407') },
  });
});

test('a proxy of another kind is named, without its password', async () => {
  useProxy('socks5://me:secret@127.0.0.1:1');
  await expect(fetchWithProxy('https://socks.test')).rejects.toMatchObject({
    message: 'HTTPS_PROXY is not the URL of an HTTP or HTTPS proxy.',
    next: expect.stringContaining('add socks.test to NO_PROXY'),
  });
});
