import * as z from 'zod';
import { ForgeError } from '../../../domain/forge/forge.ts';
import type { ForgeLocation } from '../../../domain/forge/location.ts';
import { oneLine } from '../../../domain/text.ts';
import { findToken, forgetLogin } from '../token.ts';
import { hasStatus, parseJson, waitAfterLimit } from './errors.ts';
import { type Answer, Session } from './session.ts';

const PAGE_SIZE = 100;
const MOST_PAGES = 100;

const graphqlSchema = z.object({
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).default([]),
});
const GRAPHQL_KINDS: Record<string, ForgeError['kind']> = {
  NOT_FOUND: 'not_found',
  FORBIDDEN: 'refused',
  INSUFFICIENT_SCOPES: 'refused',
};

function parse<Value>(schema: z.ZodType<Value>, { text }: Answer, path: string): Value {
  const { success, data, error } = schema.safeParse(parseJson(text));
  if (success) return data;
  // A proxy or a captive portal may have answered in GitHub's place.
  const problem = oneLine(z.prettifyError(error), 200);
  throw new ForgeError(`The answer to ${path} is not one that GitHub gives: ${problem}`, 'unavailable');
}

/** Requests to one server, with their answers parsed. A path starts with a slash, and may have a query. */
export class GitHubApi {
  /** The path of the repository that has the issues and pull requests. */
  readonly repo: string;

  constructor(
    readonly location: ForgeLocation,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.repo = `/repos/${location.upstream.name}`;
  }

  async session(): Promise<Session> {
    return Session.of(this.location.apiUrl, await findToken(this.location, this.env));
  }

  private async request(...request: Parameters<Session['send']>): Promise<Answer> {
    return (await this.session()).send(...request).catch((error) => {
      if (hasStatus(error, 401)) forgetLogin(this.location.host);
      throw error;
    });
  }

  async get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value> {
    return parse(schema, await this.request('GET', this.location.apiUrl + path), path);
  }

  /** Reads every page of a list. `schema` takes the items out of one page. */
  async list<Item>(path: string, schema: z.ZodType<Item[]>): Promise<Item[]> {
    const all: Item[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const query = `${path.includes('?') ? '&' : '?'}per_page=${PAGE_SIZE}&page=${page}`;
      const answer = await this.request('GET', this.location.apiUrl + path + query);
      const items = parse(schema, answer, path);
      all.push(...items);
      // A full page keeps its ETag when the next page appears, so its cached Link header cannot be relied on.
      if (items.length < PAGE_SIZE && !answer.headers.get('link')?.includes('rel="next"')) return all;
    }
    throw new ForgeError(
      `${path} has more than ${MOST_PAGES} pages, which is more than ralph reads`,
      'invalid',
    );
  }

  /**
   * Returns the status in place of the value if GitHub answers with one of `statuses`. That answer has no ETag, so
   * it is remembered for a while under `key`.
   */
  async orStatus<Value extends object>(
    key: string,
    statuses: number[],
    read: () => Promise<Value>,
  ): Promise<Value | number> {
    const session = await this.session();
    const known = session.recall(key);
    if (typeof known === 'number') return known;
    return read().catch((error) => {
      if (!hasStatus(error, ...statuses)) throw error;
      session.remember(key, error.status);
      return error.status;
    });
  }

  /** Like `list`, for a list that older Enterprise servers do not have. */
  async listIfOffered<Item>(path: string, schema: z.ZodType<Item[]>): Promise<Item[]> {
    const items = await this.orStatus(path, [404, 410], () => this.list(path, schema));
    return typeof items === 'number' ? [] : items;
  }

  async write<Value = unknown>(
    method: 'POST' | 'PATCH' | 'PUT',
    path: string,
    body: object,
    schema: z.ZodType<Value> = z.any(),
  ): Promise<Value> {
    return parse(schema, await this.request(method, this.location.apiUrl + path, body), path);
  }

  /** Where a download is. Null if the answer is not a redirect. */
  async redirectOf(path: string): Promise<string | null> {
    const url = this.location.apiUrl + path;
    const target = (await this.request('GET', url, undefined, 'manual')).headers.get('location');
    return target && new URL(target, url).href;
  }

  async graphql<Value>(query: string, variables: object, schema: z.ZodType<Value>): Promise<Value> {
    // An Enterprise server has REST at /api/v3 and GraphQL at /api/graphql.
    const url = `${this.location.apiUrl.replace(/(?<=\/api)\/v3$/, '')}/graphql`;
    const answer = await this.request('POST', url, { query, variables });
    const [error] = parse(graphqlSchema, answer, '/graphql').errors;
    if (!error) return parse(z.object({ data: schema }), answer, '/graphql').data as Value;
    const message = `GitHub answered: ${oneLine(error.message, 300)}`;
    if (error.type?.startsWith('RATE_LIMIT'))
      throw new ForgeError(message, 'rate_limit', waitAfterLimit(answer.headers));
    throw new ForgeError(message, GRAPHQL_KINDS[error.type ?? ''] ?? 'unavailable');
  }
}
