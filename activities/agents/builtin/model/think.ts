import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { ApplicationFailure } from '@temporalio/activity';
import type { TranscriptEntry } from '../../../../domain/agent/conversation/entries.ts';
import { textOf } from '../../../../domain/agent/conversation/entries.ts';
import { reminderFor, turnsToKeep } from '../../../../domain/agent/conversation/moves.ts';
import {
  CHARACTERS_PER_TOKEN,
  type ContextItem,
  isTurn,
} from '../../../../domain/agent/conversation/state.ts';
import { NO_USAGE } from '../../../../domain/run/usage.ts';
import { shorten } from '../../../../domain/text.ts';
import { resolveKey } from '../../../../workspace/config/api-key.ts';
import { setAwakeTimeout, timeAwakeSince } from '../../../../workspace/process/sleep.ts';
import { PROVIDERS } from '../../providers/index.ts';
import type { Conversation, ConversationJob } from '../conversation.ts';
import { definitionsFor } from '../tools/index.ts';
import { failureOf, type ModelFailure } from './failure.ts';
import { promptOf } from './messages.ts';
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

async function callModel(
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
    const { price } = provider;
    const costUsd = price && (tokens.inputTokens * price.input + tokens.outputTokens * price.output) / 1e6;
    return { type: 'reply', parts, cut, usage: { ...tokens, costUsd }, ms: timeAwakeSince(startedAt) };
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
function retryOrEnd(conversation: Conversation, failure: Exclude<ModelFailure, { kind: 'overflow' }>): void {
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

/** Runs one model turn and records the reply. */
export async function think(job: ConversationJob): Promise<void> {
  const { conversation } = job;
  const { spec } = conversation;
  const reminder = reminderFor(conversation.state, spec);
  if (reminder) conversation.add({ type: 'nudge', ...reminder });
  const { items, requestState } = conversation.state;
  const request = { tools: definitionsFor(spec), shown: spec.attended };
  let reply = await callModel(job, {
    ...request,
    prompt: promptOf(spec.system, items, true),
    reasoning: requestState.reasoning,
  });
  // Some models reject a reasoning effort, or reasoning signed by another model. Retry without both.
  if ('refused' in reply && reply.refused && (requestState.reasoning || spec.provider.name === 'anthropic'))
    reply = await callModel(job, { ...request, prompt: promptOf(spec.system, items, false) });

  if ('type' in reply) conversation.add(reply);
  else if (reply.kind === 'overflow')
    conversation.add({ type: 'setback', reason: shorten(reply.reason, 300), overflow: true });
  else retryOrEnd(conversation, reply);
}

function describeItem(item: ContextItem, maxLength: number): string {
  if (!isTurn(item)) return `User: ${shorten(item.message, maxLength * 8)}`;
  const calls = item.calls.map(
    ({ name, input, result }) =>
      `Call: ${name} ${shorten(input, maxLength)}\nResult: ${shorten(result?.output ?? '', maxLength)}`,
  );
  return [`Agent: ${shorten(textOf(item.parts), maxLength)}`, ...calls].join('\n');
}

/**
 * Asks the model to summarise the older turns. If it cannot, uses a shortened listing of those turns instead.
 */
export async function compact(job: ConversationJob): Promise<void> {
  const { conversation } = job;
  const { spec, state } = conversation;
  const kept = turnsToKeep(state, spec) ?? spec.compaction.keep;
  const older = state.items.slice(0, state.olderThan(kept));
  const maxCharacters = Math.floor(
    (Math.min(spec.compaction.contextTokens, Math.max(state.tokens, 8000)) * CHARACTERS_PER_TOKEN) /
      2 ** (1 + state.requestState.overflows),
  );
  const describeOlderTurns = (limit: number, maxLength: number): string => {
    const text = older.map((item) => describeItem(item, maxLength)).join('\n\n');
    return text.length <= limit
      ? text
      : `${text.slice(0, limit / 4)}\n[…]\n${text.slice((-limit * 3) / 4)}`.toWellFormed();
  };
  const reply = await callModel(job, {
    prompt: promptOf(spec.compactPrompt, [{ message: describeOlderTurns(maxCharacters, 2000) }], false),
  });
  if ('kind' in reply && (reply.kind === 'busy' || reply.kind === 'unusable'))
    return retryOrEnd(conversation, reply);
  const { parts, usage, ms } = 'type' in reply ? reply : { parts: [], usage: NO_USAGE, ms: 0 };
  conversation.add({
    type: 'summary',
    text: textOf(parts).trim() || describeOlderTurns(Math.min(maxCharacters, 8000), 120),
    kept,
    usage,
    ms,
  });
}
