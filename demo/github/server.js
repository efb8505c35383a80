// What all of GitHub's API has in common: the token, ETags, pages and rate limits.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export class Refusal extends Error {
  constructor(status, message, errors) {
    super(message);
    this.answer = { status, body: { message, documentation_url: 'https://docs.github.com/rest', errors } };
  }
}

export function found(value) {
  if (!value) throw new Refusal(404, 'Not Found');
  return value;
}

/** An answer with one page of a list. `wrap` makes the body, for a list that comes inside an object. */
export function paged({ url }, items, wrap = (page) => page) {
  const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), 100);
  const page = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', page + 1);
  const headers = page * size < items.length ? { link: `<${next}>; rel="next"` } : {};
  return { body: wrap(items.slice((page - 1) * size, page * size)), headers };
}

export class Server {
  /** `{ method, path, status, hadToken }` for each request. */
  requests = [];
  /** If set, it is called with each request and its answer, and awaited before the answer is sent. */
  beforeAnswer;
  #failures = [];
  #limit;
  #http = createServer((request, response) => this.#serve(request, response));

  /** `routes` maps `METHOD /path/:parameter` to a handler. `~` stands for the repository's path. */
  constructor(token, routes, github) {
    Object.assign(this, { token, github });
    this.routes = Object.entries(routes).map(([route, handler]) => {
      const source = route
        .replace('~', '/repos/[^/]+/[^/]+')
        .replace(/:\w+/g, '([^/]+)')
        .replace('*', '(.+)');
      return { pattern: new RegExp(`^${source}$`), handler };
    });
  }

  /** How many requests have counted against the rate limit. */
  get charged() {
    return this.requests.filter(({ status, hadToken }) => hadToken && status !== 304).length;
  }

  /**
   * Fails the next `times` requests whose `METHOD /path` matches. With `applied`, the request takes effect and only
   * its answer is lost. Status 0 drops the connection.
   */
  fail(pattern, { status = 502, message = 'Server Error', headers, times = 1, applied = false } = {}) {
    this.#failures.push({ pattern, status, message, headers, times, applied });
  }

  /** Refuses every request for some seconds. `kind` is `primary` or `secondary`. */
  limitRate(kind, seconds) {
    this.#limit = { kind, reset: Math.ceil(Date.now() / 1000) + seconds };
  }

  async listen() {
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#http.address().port}`;
  }

  close() {
    return new Promise((resolve) => this.#http.close(resolve).closeAllConnections());
  }

  #limited() {
    const seconds = Math.ceil((this.#limit?.reset ?? 0) - Date.now() / 1000);
    if (seconds <= 0) return undefined;
    const [message, headers] =
      this.#limit.kind === 'primary'
        ? ['API rate limit exceeded', { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': this.#limit.reset }]
        : ['You have exceeded a secondary rate limit', { 'retry-after': seconds }];
    return { ...new Refusal(403, message).answer, headers, injected: true };
  }

  #route(request) {
    const { method, url, headers } = request;
    try {
      const isDownload = url.pathname.startsWith('/downloads/');
      if (!isDownload && headers.authorization?.split(' ')[1] !== this.token)
        throw new Refusal(401, 'Bad credentials');
      const [, name = this.github.name] = /^\/repos\/([^/]+\/[^/]+)/.exec(url.pathname) ?? [];
      found(name.toLowerCase() === this.github.name.toLowerCase());
      const line = `${method} ${url.pathname}`;
      const { pattern, handler } = found(this.routes.find((route) => route.pattern.test(line)));
      this.github.sync();
      return { status: 200, ...handler(request, ...pattern.exec(line).slice(1).map(decodeURIComponent)) };
    } catch (error) {
      return error.answer ?? { ...new Refusal(500, error.message).answer, error };
    }
  }

  #answer(request) {
    const line = `${request.method} ${request.url.pathname}`;
    const failure = this.#failures.find(({ pattern, times }) => times > 0 && pattern.test(line));
    if (!failure) return this.#limited() ?? this.#route(request);
    failure.times--;
    if (failure.applied) this.#route(request);
    return {
      ...new Refusal(failure.status, failure.message).answer,
      headers: failure.headers,
      injected: true,
    };
  }

  async #serve(incoming, response) {
    const { method, headers } = incoming;
    const sent = await text(incoming).catch(() => null);
    if (sent === null) return;
    const request = {
      method,
      headers,
      url: new URL(incoming.url, this.url),
      body: sent ? JSON.parse(sent) : undefined,
    };
    const answer = this.#answer(request);
    const body = answer.text ?? JSON.stringify(answer.body) ?? '';
    const etag =
      method === 'GET' && answer.status === 200 && `W/"${createHash('sha256').update(body).digest('hex')}"`;
    const status = etag === headers['if-none-match'] ? 304 : answer.status;
    this.requests.push({ method, path: request.url.pathname, status, hadToken: 'authorization' in headers });
    await this.beforeAnswer?.(request, { ...answer, status });
    if (status === 0) return void response.destroy();
    const type = answer.text === undefined ? 'application/json' : 'text/plain';
    response.writeHead(status, { 'content-type': type, ...(etag && { etag }), ...answer.headers });
    response.end(status === 304 ? undefined : body);
  }
}
