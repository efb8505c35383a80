import * as z from 'zod';
import { type Forge, ForgeError } from '../../domain/forge/forge.ts';
import { fetchWithProxy } from '../network/fetch.ts';
import { statusesOf } from './checks.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus, unreachable } from './http/errors.ts';
import { optionalText } from './schemas.ts';

/** The end of a log is kept, because a job stops soon after the step that failed. */
const KEPT_BYTES = 2_000_000;
const DOWNLOAD_TIMEOUT_MS = 60_000;

const summarySchema = z.object({
  output: z.object({
    title: optionalText,
    summary: optionalText,
    text: optionalText,
    annotations_count: z.number().default(0),
  }),
});
const annotationsSchema = z.array(
  z.object({ path: z.string(), start_line: z.number(), message: optionalText }),
);

async function readEnd(body: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    while (size - (chunks[0]?.length ?? 0) > KEPT_BYTES) size -= chunks.shift()?.length ?? 0;
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks).subarray(-KEPT_BYTES));
  // A cut line is dropped, because the rest of a secret in it would not be recognised.
  return size > KEPT_BYTES ? text.replace(/^.*\n?/, '') : text;
}

/** Empty if the check is not a job of GitHub Actions, or its log has expired. */
async function jobLog(api: GitHubApi, id: string): Promise<string> {
  const url = await api.redirectOf(`${api.repo}/actions/jobs/${id}/logs`).catch((error) => {
    if (hasStatus(error, 403, 404, 410)) return null;
    throw error;
  });
  if (!url) return '';
  try {
    // The URL is signed, and belongs to a storage service that must not get the token.
    const response = await fetchWithProxy(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (response.ok && response.body) return await readEnd(response.body);
    await response.body?.cancel();
    if (response.status < 500) return '';
    throw new ForgeError(`it answered ${response.status}`, 'unavailable');
  } catch (error) {
    throw unreachable(url, error);
  }
}

async function checkSummary(api: GitHubApi, id: string): Promise<string> {
  const path = `${api.repo}/check-runs/${id}`;
  const { title, summary, text, annotations_count } = (await api.get(path, summarySchema)).output;
  const annotations =
    annotations_count > 0 ? await api.get(`${path}/annotations?per_page=50`, annotationsSchema) : [];
  const lines = annotations.map(({ path, start_line, message }) => `${path}:${start_line}: ${message}`);
  return [title, summary, text, ...lines].filter(Boolean).join('\n').slice(0, KEPT_BYTES);
}

export function logMethods(api: GitHubApi): Pick<Forge, 'log'> {
  return {
    async log(commit, { attemptId }) {
      const [kind, id = ''] = attemptId.split(':');
      if (kind === 'check') return (await jobLog(api, id)) || checkSummary(api, id);
      if (kind !== 'status') return '';
      return (await statusesOf(api, commit)).find((status) => String(status.id) === id)?.description ?? '';
    },
  };
}
