import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createAdaptorServer } from '@hono/node-server';
import { Hono } from 'hono';
import { timingSafeEqual } from 'hono/utils/buffer';
import type { ActionContext } from '../../api/actions.ts';
import { codeOf, messageOf, UserError } from '../../api/errors.ts';
import { readDashboardAsset } from '../../api/installation.ts';
import { mask } from '../../api/masking.ts';
import { apiRoutes } from './api.ts';

const TICKET_MS = 30_000;
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

const pageFor = (token: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ralph</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="app.css?token=${token}">
<body><script src="app.js?token=${token}"></script>`;

function routes(context: ActionContext, token: string, tickets: Set<string>, hosts: () => string[]): Hono {
  const app = new Hono();

  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    const { host = '', origin } = c.req.header();
    // Checking the Host header prevents DNS rebinding, and checking Origin blocks requests from other sites.
    if (!hosts().includes(host) || (origin !== undefined && origin !== `http://${host}`))
      return c.text('This server only accepts requests from its own dashboard page.', 403);
    if (tickets.delete(c.req.query('ticket') ?? '')) return c.redirect(`/?token=${token}`);
    if (!(await timingSafeEqual(c.req.query('token') ?? '', token)))
      return c.text('Open the whole address that `ralph ui` has printed, with its token.', 403);
    return next();
  });
  app.use('/api/*', async (c, next) => {
    await next();
    c.res = new Response(mask(await c.res.text()), c.res);
  });
  app.onError((error, c) =>
    error instanceof UserError
      ? c.json({ message: error.message, next: error.next }, 400)
      : c.json({ message: messageOf(error), next: 'Try `ralph doctor`.' }, 500),
  );

  app.get('/', (c) => c.html(pageFor(token)));
  for (const [file, type] of Object.entries({ 'app.js': 'text/javascript', 'app.css': 'text/css' })) {
    const contents = readDashboardAsset(file);
    app.get(`/${file}`, (c) => c.body(contents, 200, { 'content-type': `${type}; charset=utf-8` }));
  }
  app.route('/api', apiRoutes(context));
  return app;
}

/**
 * Serves the dashboard on loopback until this process ends. `url` contains the access token. `ticketUrl`
 * returns a single-use URL that redirects there. Pass that URL to a browser, because other users can read its
 * command line.
 */
export async function serveDashboard(
  context: ActionContext,
  port: number,
): Promise<{ url: string; ticketUrl(): string }> {
  const secret = (): string => randomBytes(16).toString('hex');
  const token = secret();
  const tickets = new Set<string>();
  const portInUse = (): number => (server.address() as AddressInfo).port;
  const app = routes(context, token, tickets, () =>
    ['127.0.0.1', 'localhost'].map((name) => `${name}:${portInUse()}`),
  );
  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw codeOf(error) === 'EADDRINUSE'
      ? new UserError(`The port ${port} is in use.`, 'Choose another port, or leave out --port.')
      : error;
  });
  const origin = `http://127.0.0.1:${portInUse()}`;
  return {
    url: `${origin}/?token=${token}`,
    ticketUrl() {
      const ticket = secret();
      tickets.add(ticket);
      setTimeout(() => tickets.delete(ticket), TICKET_MS).unref();
      return `${origin}/?ticket=${ticket}`;
    },
  };
}
