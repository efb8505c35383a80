import type {
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { argumentsOf } from '../../../../domain/agent/conversation/arguments.ts';
import type { ReplyPart } from '../../../../domain/agent/conversation/entries.ts';
import { type ContextItem, isTurn, type Turn } from '../../../../domain/agent/conversation/state.ts';

type AssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

/** Anthropic caches only marked messages. Other vendors cache any prefix automatically. */
const CACHED = { anthropic: { cacheControl: { type: 'ephemeral' } } };
const NOT_RUN = 'This call was interrupted, and may or may not have taken effect.';

const userMessage = (text: string): LanguageModelV3Message => ({
  role: 'user',
  content: [{ type: 'text', text }],
});

/** Sanitises a tool name, because vendors reject a conversation that contains an invalid one. */
const safeToolName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

function partsOf(part: ReplyPart, signed: boolean): AssistantPart[] {
  const providerOptions = part.vendor as SharedV3ProviderOptions | undefined;
  if (part.type === 'call') {
    const input = argumentsOf(part.input) ?? {};
    return [
      { type: 'tool-call', toolCallId: part.id, toolName: safeToolName(part.name), input, providerOptions },
    ];
  }
  const dropped = part.type === 'text' ? !part.text.trim() : !signed && part.vendor?.anthropic;
  return dropped ? [] : [{ type: part.type, text: part.text, providerOptions }];
}

function messagesOf(
  { parts, calls, followsSummary: outlived }: Turn,
  signed: boolean,
): LanguageModelV3Message[] {
  const reply: LanguageModelV3Message = {
    role: 'assistant',
    content: parts.flatMap((part) => partsOf(part, signed && !outlived)),
  };
  const [first] = calls;
  if (!first) return [reply];
  if (first.implied) return first.result?.failed ? [reply, userMessage(first.result.output)] : [reply];
  const content = calls.map(({ id, name, result }) => ({
    type: 'tool-result' as const,
    toolCallId: id,
    toolName: safeToolName(name),
    output: {
      type: result?.failed ? ('error-text' as const) : ('text' as const),
      value: result?.output ?? NOT_RUN,
    },
  }));
  return [reply, { role: 'tool', content }];
}

/**
 * Converts the context to model messages. Reasoning is sent back unchanged, as DeepSeek, OpenAI and Anthropic
 * require with tool calls. Anthropic's reasoning is signed over the preceding text, so it is omitted after a
 * compaction or if `signed` is false.
 */
export function promptOf(
  system: string,
  items: readonly ContextItem[],
  signed: boolean,
): LanguageModelV3Prompt {
  const messages = items.flatMap((item) =>
    isTurn(item) ? messagesOf(item, signed) : userMessage(item.message),
  );
  const last = messages.at(-1);
  if (last) last.providerOptions = CACHED;
  return [{ role: 'system', content: system, providerOptions: CACHED }, ...messages];
}
