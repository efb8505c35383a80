import * as z from 'zod';
import type { ConversationSpec } from '../../../../../domain/agent/conversation/spec.ts';
import { messageOf } from '../../../../../domain/errors.ts';
import { oneLine } from '../../../../../domain/text.ts';
import { fetchWithProxy } from '../../../../../workspace/network/fetch.ts';
import { registerSecret } from '../../../../../workspace/secrets/known.ts';
import { ToolError, tool } from '../tool.ts';

const RESULTS = 8;
const TIMEOUT_MS = 20_000;
const text = z.string().catch('');
const hit = z.object({ title: text, url: text, link: text, description: text, snippet: text });
const answerSchema = z.object({
  web: z.object({ results: z.array(hit) }).optional(),
  organic_results: z.array(hit).optional(),
});

interface SearchEngine {
  name: string;
  url: string;
  query: Record<string, string>;
  headers: Record<string, string>;
}

/** Lists the search engines that have a key, in the order in which they are tried. */
export function enginesOf({ search }: ConversationSpec): SearchEngine[] {
  const [brave, serp] = [search.braveKey, search.serpKey].map((variable) => {
    const key = process.env[variable]?.trim();
    if (key) registerSecret(key, variable);
    return key;
  });
  return [
    ...(brave
      ? [{ name: 'Brave', url: search.braveUrl, query: {}, headers: { 'x-subscription-token': brave } }]
      : []),
    ...(serp
      ? [{ name: 'SerpApi', url: search.serpUrl, query: { engine: 'google', api_key: serp }, headers: {} }]
      : []),
  ];
}

export const web_search = tool(
  'Searches the web.',
  { query: z.string().min(1).max(400) },
  async ({ query: q }, { spec, signal }) => {
    const failures: string[] = [];
    for (const { name, url, query, headers } of enginesOf(spec)) {
      try {
        const response = await fetchWithProxy(`${url}?${new URLSearchParams({ q, ...query })}`, {
          headers: { accept: 'application/json', ...headers },
          signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
        });
        if (!response.ok) throw new Error(`status ${response.status}`);
        const { web, organic_results } = answerSchema.parse(await response.json());
        const hits = (web?.results ?? organic_results ?? []).slice(0, RESULTS);
        const rows = hits.map((one) =>
          [one.title, one.url || one.link, one.description || one.snippet]
            .map((part) => oneLine(part, 500))
            .join('\n'),
        );
        return rows.join('\n\n') || 'Nothing was found. Try other words.';
      } catch (error) {
        signal.throwIfAborted();
        failures.push(`${name}: ${oneLine(messageOf(error), 100)}`);
      }
    }
    throw new ToolError(`The search failed (${failures.join('; ')}). Go on without it.`);
  },
);
