import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { ApplicationFailure } from '@temporalio/activity';
import type { TranscriptEntry } from '../../../../domain/agent/conversation/entries.ts';
import { resolveKey } from '../../../../workspace/config/api-key.ts';
import { setAwakeTimeout, timeAwakeSince } from '../../../../workspace/process/sleep.ts';
import { priced } from '../../prices.ts';
import { PROVIDERS } from '../../providers/index.ts';
import type { Conversation, ConversationJob } from '../conversation.ts';
import { failureOf, type ModelFailure } from './failure.ts';
import { streamReply } from './stream.ts';
import { connect } from './vendors.ts';

/**
 * Retries for a busy provider. A longer outage ends the request, so that the loop can back off or the user
 * can resume.
 */
const RETRIES = { max: 5, firstWaitMs: 500, longestWaitMs: 60_000 };
const MAX_CALL_MS = 60 * 60_000;
/**
 * An Azure token may have only five minutes left when it is issued, so keys are cached for less than that.
 */
const KEY_CACHE_MS = 4 * 60_000;
const DELTA_MS = 40;

type ModelReply = Extract<TranscriptEntry, { type: 'reply' }>;
type ModelRequest = Pick<LanguageModelV3CallOptions, 'prompt' | 'tools'> & {
  reasoning?: boolean;
  shown?: boolean;
};

const keys = new WeakMap<Conversation, { key: string; until: number }>();

async function keyOf(conversation: Conversation): Promise<string | undefined> {
  const { provider } = conversation.spec;
  if (!provider.apiKey) return process.env[PROVIDERS[provider.name].keys(provider)[0] ?? '']?.trim();
  if (Date.now() > (keys.get(conversation)?.until ?? 0))
    keys.set(conversation, { key: await resolveKey(provider.apiKey), until: Date.now() + KEY_CACHE_MS });
  return keys.get(conversation)?.key;
}

/** Calls the model once, within the time limits. Returns its reply, or the classified failure. */
export async function callModel(
  { conversation, signal }: ConversationJob,
  { reasoning = false, shown, ...request }: ModelRequest,
): Promise<ModelReply | ModelFailure> {
  const { provider, id, idleMs } = conversation.spec;
  const startedAt = Date.now();
  const timeout = new AbortController();
  const allowance = setAwakeTimeout(() => timeout.abort(), conversation.timeLeft(MAX_CALL_MS));
  const silence = new AbortController();
  const idle = setAwakeTimeout(
    () => silence.abort(new Error('The model stopped sending data.')),
    Math.min(idleMs, MAX_CALL_MS),
  );
  let unshown = '';
  const show = (): void => {
    if (unshown) conversation.add({ type: 'delta', text: unshown });
    unshown = '';
  };
  const showing = shown ? setInterval(() => ignoreErrors(show), DELTA_MS) : undefined;
  try {
    const endpoint = await connect(provider, await keyOf(conversation), id, reasoning);
    const abortSignal = AbortSignal.any([signal, timeout.signal, silence.signal]);
    const { parts, cut, ...tokens } = await streamReply(endpoint, { ...request, abortSignal }, (text) => {
      idle.restart();
      unshown += text;
    });
    const usage = priced(provider, { ...tokens, model: endpoint.model.modelId }, { oneRequest: true });
    return { type: 'reply', parts, cut, usage, ms: timeAwakeSince(startedAt) };
  } catch (error) {
    signal.throwIfAborted();
    return timeout.signal.aborted
      ? { kind: 'at_limit', reason: 'the agent timed out' }
      : failureOf(provider.name, error);
  } finally {
    clearInterval(showing);
    idle.clear();
    allowance.clear();
  }
}

/**
 * An exception in a timer would crash the worker. If writing keeps failing, writing the full reply reports
 * the error.
 */
function ignoreErrors(write: () => void): void {
  try {
    write();
  } catch {}
}

/**
 * Throws a retryable failure so that Temporal retries the activity, or ends the request if retrying would not
 * help.
 */
export function retryOrEnd(
  conversation: Conversation,
  failure: Exclude<ModelFailure, { kind: 'overflow' }>,
): void {
  const { retries } = conversation.state.requestState;
  const { refused, ...outcome } = failure;
  if (failure.kind === 'busy' && retries < RETRIES.max) {
    const waitMs = Math.max((failure.retryAt ?? 0) - Date.now(), RETRIES.firstWaitMs * 2 ** retries);
    if (waitMs <= RETRIES.longestWaitMs) {
      conversation.add({ type: 'setback', reason: failure.reason, overflow: false });
      throw ApplicationFailure.create({
        message: failure.reason,
        type: 'Outage',
        nextRetryDelay: Math.ceil(waitMs),
      });
    }
  }
  conversation.end(outcome);
}
