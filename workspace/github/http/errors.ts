import * as z from 'zod';
import { messageOf } from '../../../domain/errors.ts';
import { ForgeError } from '../../../domain/forge/forge.ts';
import { oneLine } from '../../../domain/text.ts';

const DEFAULT_WAIT_MS = 60_000;
const SHORTEST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 61 * 60_000;

/** GitHub answered, with a status that is not a success. */
class StatusError extends ForgeError {
  constructor(
    readonly status: number,
    /** In GitHub's own words. */
    readonly reason: string,
    kind: ForgeError['kind'],
    waitMs?: number,
  ) {
    super(`GitHub answered ${status}: ${reason}`, kind, waitMs);
  }
}

/** Whether GitHub answered with one of these statuses, for a reason other than a rate limit. */
export function hasStatus(error: unknown, ...statuses: number[]): error is StatusError {
  return error instanceof StatusError && error.kind !== 'rate_limit' && statuses.includes(error.status);
}

const failureSchema = z.object({
  message: z.string(),
  errors: z
    .array(
      z.union([z.string(), z.object({ message: z.string(), field: z.string(), code: z.string() }).partial()]),
    )
    .catch([]),
});

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function reasonIn(body: string): string {
  const { message = 'no reason was given', errors = [] } =
    failureSchema.safeParse(parseJson(body)).data ?? {};
  const details = errors.map((one) =>
    typeof one === 'string' ? one : (one.message ?? [one.field, one.code].join(' ')),
  );
  return oneLine([message, ...details].join(': '), 300);
}

/** How long GitHub's documentation says to wait after a rate limit. */
export function waitAfterLimit(headers: Headers): number {
  // The server's own clock is used, because this machine's may be wrong.
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const reset = headers.get('x-ratelimit-remaining') === '0' && Number(headers.get('x-ratelimit-reset'));
  const waitMs = Number(headers.get('retry-after')) * 1000 || (reset ? reset * 1000 - now : DEFAULT_WAIT_MS);
  return Math.min(Math.max(waitMs, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
}

export function errorOf(status: number, headers: Headers, body: string): StatusError {
  const reason = reasonIn(body);
  const mentionsLimit =
    headers.has('retry-after') || headers.get('x-ratelimit-remaining') === '0' || /rate limit/i.test(reason);
  if (status === 429 || (status === 403 && mentionsLimit))
    return new StatusError(status, reason, 'rate_limit', waitAfterLimit(headers));
  if (status >= 500 || status === 408) return new StatusError(status, reason, 'unavailable');
  if (status === 401 || status === 403) return new StatusError(status, reason, 'refused');
  return new StatusError(status, reason, status === 404 || status === 410 ? 'not_found' : 'invalid');
}

export function unreachable(url: string, error: unknown): ForgeError {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return new ForgeError(
    `Cannot reach ${new URL(url).host}: ${oneLine(messageOf(cause).replace(/\/\/[^/@\s]+@/g, '//'), 200)}`,
    'unavailable',
  );
}
