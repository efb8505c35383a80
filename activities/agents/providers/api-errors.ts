// Decides what an error from a model's API means for the run: wait, halt, or count a failed attempt.
import type { AgentOutcome } from '../../../domain/agent/provider.ts';
import { oneLine } from '../../../domain/text.ts';

/** Messages that mean another HTTP status than the one they arrive with. The first match wins. */
export type StatusTable = [message: RegExp, status: number][];

export function statusIn(table: StatusTable, message: string): number | undefined {
  return table.find(([pattern]) => pattern.test(message))?.[1];
}

/** The vendors' own messages, which any CLI may pass on. */
const VENDOR_MESSAGES: StatusTable = [
  // Google: the account's plan has no quota for this model.
  [/Quota exceeded for metric.*\blimit: 0(?![\d.]*[1-9])/i, 402],
  // Google describes a rate limit with the words that OpenAI uses for an empty account.
  [
    /Quota exceeded for metric|exceeded your current quota.*(?:retry in \d|gemini-api|RESOURCE_EXHAUSTED)/is,
    429,
  ],
  // OpenAI.
  [/exceeded your current quota|insufficient_quota|Quota exceeded\. Check your plan/i, 402],
  [/To use Codex with your ChatGPT plan/, 402],
  // Anthropic.
  [/credit balance is too low|reached your specified (?:\w+ )?API usage limits|spend_limit_reached/i, 402],
  [/organization has been disabled/i, 401],
  // Google and Codex.
  [/\bspend(?:ing)? cap\b/i, 402],
  // Google answers a bad key with status 400.
  [/API key not valid|API key expired/, 401],
];

const UNKNOWN_MODEL =
  /model.{0,60}(?:not exist|not found)|model(?: is |_)not[ _]supported|supported (?:API )?model names/i;
const NEEDS_RESPONSES_API = /Function tools .{0,80}not supported.{0,80}chat\/completions/;

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/**
 * Returns the time at which to retry, from text such as "try again in 2 days 17 hours" or "reset after
 * 2h3m4s".
 */
export function timeAfterWait(message: string, now: number): number | null {
  const [, wait = ''] = /(?:try again|retry|resets?) (?:in|after) (.{1,80})/i.exec(message) ?? [];
  const ms = [...wait.matchAll(/([\d.]+) ?(days?|hours?|minutes?|seconds?|[dhms])(?![a-z])/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0),
    0,
  );
  return ms > 0 ? now + ms : null;
}

/** The time that a Retry-After header names, in seconds from now or as a date. */
export function timeOfRetryAfter(header: string | undefined): number | null {
  return (header && (Date.now() + Number(header) * 1000 || Date.parse(header))) || null;
}

/** Maps an HTTP status from a model's API to an agent outcome. */
export function outcomeOfStatus(
  status: number | null,
  message: string,
  retryAt: number | null = null,
): AgentOutcome {
  const reason = oneLine(message, 300);
  if (status === 401 || status === 403) return { kind: 'unusable', reason, fix: 'key' };
  if (status === 402) return { kind: 'unusable', reason, fix: 'credit' };
  if (status === 404) return { kind: 'unusable', reason, fix: 'model' };
  if (status === 429) return { kind: 'busy', cause: 'limit', reason, retryAt };
  if (status !== null && (status === 408 || status >= 499))
    return { kind: 'busy', cause: 'outage', reason, retryAt };
  return { kind: 'failed', reason };
}

interface ApiErrorDetails {
  retryAt?: number | null;
  /** More of the error's text, such as the response's body. It is read, but not shown. */
  body?: string;
}

/** Like `outcomeOfStatus`, but also reads the message, because vendors use one status for several causes. */
export function outcomeOfApiError(
  status: number | null,
  message: string,
  { retryAt = null, body = '' }: ApiErrorDetails = {},
): AgentOutcome {
  const text = `${message}\n${body}`.slice(0, 8000);
  const isModelFault = (status ?? 400) === 400 && (UNKNOWN_MODEL.test(text) || needsResponsesApi(text));
  const meant = statusIn(VENDOR_MESSAGES, text) ?? (isModelFault ? 404 : status);
  return outcomeOfStatus(meant, message, retryAt ?? timeAfterWait(text, Date.now()));
}

export const needsResponsesApi = (message: string): boolean => NEEDS_RESPONSES_API.test(message);
