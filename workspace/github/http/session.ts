import { ForgeError } from '../../../domain/forge/forge.ts';
import { fetchWithProxy } from '../../network/fetch.ts';
import { BoundedCache } from './cache.ts';
import { errorOf, unreachable } from './errors.ts';

export interface Answer {
  text: string;
  headers: Headers;
}

const TIMEOUT_MS = 30_000;
const CACHED_CHARACTERS = 32_000_000;
const REMEMBERED_RESULTS = 2000;
const REMEMBERED_MS = 10 * 60_000;
const SESSIONS = 4;

const sessions = new BoundedCache<Session>(SESSIONS);

/** What this process knows about one token on one server: the answers that it has had, and its rate limits. */
export class Session {
  private readonly answers = new BoundedCache<Answer>(CACHED_CHARACTERS);
  private readonly results = new BoundedCache<{ value: unknown; until: number }>(REMEMBERED_RESULTS);
  /** REST and GraphQL have separate limits. */
  private readonly limitedUntil = { rest: 0, graphql: 0 };

  private constructor(private readonly token: string | undefined) {}

  static of(apiUrl: string, token: string | undefined): Session {
    const key = `${apiUrl} ${token ?? ''}`;
    const session = sessions.get(key) ?? new Session(token);
    sessions.set(key, session);
    return session;
  }

  get hasToken(): boolean {
    return this.token !== undefined;
  }

  /** Keeps a result for ten minutes. It is for answers that have no ETag, and so cost a request each time. */
  remember(key: string, value: unknown): void {
    this.results.set(key, { value, until: Date.now() + REMEMBERED_MS });
  }

  recall(key: string): unknown {
    const result = this.results.get(key);
    return result && result.until > Date.now() ? result.value : undefined;
  }

  /** A GET is conditional if it has been answered before. Throws a `ForgeError` on any failure. */
  async send(
    method: string,
    url: string,
    body?: object,
    redirect: 'follow' | 'manual' = 'follow',
  ): Promise<Answer> {
    const api = /^[^?]*\/\/[^/]+(?:\/api)?\/graphql$/.test(url) ? 'graphql' : 'rest';
    // GitHub may ban a client that keeps asking while it is limited.
    const waitMs = this.limitedUntil[api] - Date.now();
    if (waitMs > 0) throw new ForgeError("GitHub's rate limit has been reached", 'rate_limit', waitMs);
    // The error for a malformed header would quote the token.
    if (/[^!-~]/.test(this.token ?? ''))
      throw new ForgeError('The GitHub token has a space or another character that no token has', 'refused');

    const known = method === 'GET' ? this.answers.get(url) : undefined;
    let response: Response;
    let text: string;
    try {
      // On a redirect to another origin, fetch drops the Authorization header.
      response = await fetchWithProxy(url, {
        method,
        redirect,
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
        headers: {
          accept: 'application/vnd.github+json',
          'user-agent': 'ralph',
          'x-github-api-version': '2022-11-28',
          ...(this.token && { authorization: `Bearer ${this.token}` }),
          ...(body && { 'content-type': 'application/json' }),
          ...(known && { 'if-none-match': known.headers.get('etag') ?? '' }),
        },
      });
      text = await response.text();
    } catch (error) {
      throw unreachable(url, error);
    }

    const { status, headers, ok } = response;
    if (status === 304 && known) return known;
    if (ok && method === 'GET' && headers.has('etag'))
      this.answers.set(url, { text, headers }, text.length + 2000);
    if (ok || (redirect === 'manual' && headers.has('location'))) return { text, headers };
    const error = errorOf(status, headers, text);
    if (error.waitMs) this.limitedUntil[api] = Date.now() + error.waitMs;
    throw error;
  }
}
