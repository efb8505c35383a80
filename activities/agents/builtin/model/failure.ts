import * as z from 'zod';
import type { RequestOutcome } from '../../../../domain/agent/conversation/entries.ts';
import { UserError } from '../../../../domain/errors.ts';
import {
  needsResponsesApi,
  outcomeOfApiError,
  type StatusTable,
  statusIn,
  timeOfRetryAfter,
} from '../../providers/api-errors.ts';
import { UnusableReplyError } from './stream.ts';

const TOO_LONG =
  /context[_ ](?:length|window|size)|prompt is too long|too many (?:input )?tokens|reduce the length|request[_ ]too[_ ]large/i;
/** An error in the middle of a stream has no HTTP status, only the vendor's type and code. */
const STREAM_ERRORS: StatusTable = [
  [/rate_limit/, 429],
  [/authentication_error|permission_error|invalid_api_key/, 401],
  [/billing_error/, 402],
  [/not_found/, 404],
  [/invalid_request|invalid_prompt/, 400],
];
const USE_RESPONSES_API = 'Set `mode = "responses"` in the provider\'s settings.';

const text = z.string().catch('');
const vendorError = z.object({ message: text, type: text, code: text });
const errorSchema = vendorError.extend({
  statusCode: z.number().optional().catch(undefined),
  responseHeaders: z.object({ 'retry-after': text }).optional().catch(undefined),
  responseBody: text,
  /** An error in the middle of a stream arrives as the vendor's own error object. */
  error: vendorError.optional().catch(undefined),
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
  const { type = '', code = '' } = known?.error ?? known ?? {};
  const body = `${type} ${code} ${known?.responseBody ?? ''}`;
  // Without an HTTP error status or a vendor's error the connection itself failed, so treat it as an outage.
  const status =
    known?.statusCode && known.statusCode >= 400
      ? known.statusCode
      : (statusIn(STREAM_ERRORS, `${type} ${code}`) ?? 503);
  if (status === 413 || (status !== 429 && TOO_LONG.test(reason + body))) return { kind: 'overflow', reason };
  const retryAt = timeOfRetryAfter(known?.responseHeaders?.['retry-after']);
  const outcome = outcomeOfApiError(status, reason, { retryAt, body });
  const refused = status === 400 || status === 422;
  if (outcome.kind === 'unusable' && needsResponsesApi(reason))
    return { ...outcome, advice: USE_RESPONSES_API, refused };
  return { ...outcome, refused };
}
