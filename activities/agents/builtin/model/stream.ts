import type { LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { ReplyPart } from '../../../../domain/agent/conversation/entries.ts';
import { estimateTokens } from '../../../../domain/agent/conversation/state.ts';
import type { Tokens } from '../../../../domain/run/spending/usage.ts';
import type { ModelEndpoint } from './vendors.ts';

/** Far above any model's output limit. */
const MAX_REPLY_CHARACTERS = 4 << 20;

export interface StreamedReply extends Tokens {
  parts: ReplyPart[];
  /** The reply was truncated at the output limit. */
  cut: boolean;
}

/** The model's reply is unusable, and retrying would not help. */
export class UnusableReplyError extends Error {}

const mergeVendorData = (before: ReplyPart['vendor'], more: ReplyPart['vendor']): ReplyPart['vendor'] =>
  more
    ? Object.fromEntries(
        Object.entries({ ...before, ...more }).map(([name, values]) => [
          name,
          { ...before?.[name], ...values },
        ]),
      )
    : before;

/** Calls the model once and collects the streamed reply. Throws if the reply does not arrive completely. */
export async function streamReply(
  { model, options }: ModelEndpoint,
  request: Pick<LanguageModelV3CallOptions, 'prompt' | 'tools' | 'abortSignal'>,
  /** Called for every part that arrives, with its text if it has any. */
  onPart: (text: string) => void,
): Promise<StreamedReply> {
  const { stream } = await model.doStream({ ...request, providerOptions: options });
  const parts = new Map<string, ReplyPart>();
  let characters = 0;
  for await (const event of stream as unknown as AsyncIterable<LanguageModelV3StreamPart>) {
    onPart(event.type === 'text-delta' ? event.delta : '');
    if ('delta' in event) characters += event.delta.length;
    if (characters > MAX_REPLY_CHARACTERS) throw new UnusableReplyError('The reply exceeded the size limit.');
    switch (event.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = event.type.startsWith('text') ? 'text' : 'reasoning';
        const known = parts.get(type + event.id);
        const text = (known && 'text' in known ? known.text : '') + ('delta' in event ? event.delta : '');
        parts.set(type + event.id, {
          type,
          text,
          vendor: mergeVendorData(known?.vendor, event.providerMetadata),
        });
        break;
      }
      case 'tool-call': {
        const { toolCallId: id, toolName: name, input, providerMetadata: vendor } = event;
        parts.set(`call${parts.size}`, { type: 'call', id, name, input, vendor });
        break;
      }
      case 'error':
        throw event.error;
      case 'finish': {
        const { finishReason, usage } = event;
        if (finishReason.unified === 'content-filter')
          throw new UnusableReplyError('The vendor withheld the reply.');
        if (finishReason.unified === 'error' || (finishReason.unified === 'other' && !finishReason.raw))
          break;
        return {
          parts: [...parts.values()],
          // Some servers report no token counts. Estimate them, so that budgets still apply.
          inputTokens: usage.inputTokens.total || Math.ceil(estimateTokens([request.prompt, request.tools])),
          outputTokens: usage.outputTokens.total || Math.ceil(estimateTokens([...parts.values()])),
          cacheReadTokens: usage.inputTokens.cacheRead ?? 0,
          cacheWriteTokens: usage.inputTokens.cacheWrite ?? 0,
          cut: finishReason.unified === 'length',
        };
      }
    }
  }
  throw new Error('The reply ended before it was complete.');
}
