import * as z from 'zod';
import type { RequestOutcome } from '../../../../domain/agent/conversation/entries.ts';
import { UserError } from '../../../../domain/errors.ts';
import { outcomeOfApiError } from '../../providers/provider.ts';
import { UnusableReplyError } from './stream.ts';

const TOO_LONG =
  /context[_ ](?:length|window|size)|prompt is too long|too many (?:input )?tokens|reduce the length|request[_ ]too[_ ]large/i;
const UNKNOWN_MODEL = /model.{0,60}(?:not exist|not found)|supported (?:API )?model names/i;

const text = z.string().catch('');
const errorSchema = z.object({
  message: text,
  statusCode: z.number().optional().catch(undefined),
  responseHeaders: z.object({ 'retry-after': text }).optional().catch(undefined),
  responseBody: text,
  /** An error in the middle of a stream arrives as the vendor's own error object. */
  error: z.object({ message: text }).optional().catch(undefined),
});

/** `refused` means that the vendor rejected the request as malformed. */
export type ModelFailure = { kind: 'overflow'; reason: string } | (RequestOutcome & { refused?: boolean });

/** Classifies an error thrown by a model call. */
export function failureOf(provider: string, error: unknown): ModelFailure {
  if (error instanceof UserError)
    return { kind: 'unusable', reason: error.message, fix: 'key', advice: error.next };
  if (error instanceof UnusableReplyError) return { kind: 'failed', reason: `${provider}: ${error.message}` };
  const known = errorSchema.safeParse(error).data;
  const reason = `${provider}: ${known?.message || known?.error?.message || known?.responseBody || String(error)}`;
  // Without an HTTP error status the connection itself failed, so treat it as an outage.
  const status = known?.statusCode && known.statusCode >= 400 ? known.statusCode : 503;
  if (status === 413 || (status !== 429 && TOO_LONG.test(reason + known?.responseBody)))
    return { kind: 'overflow', reason };
  const after = known?.responseHeaders?.['retry-after'];
  const retryAt = (after && (Date.now() + Number(after) * 1000 || Date.parse(after))) || null;
  const outcome = outcomeOfApiError(
    status === 400 && UNKNOWN_MODEL.test(reason) ? 404 : status,
    reason,
    retryAt,
  );
  return { ...outcome, refused: status === 400 || status === 422 };
}
