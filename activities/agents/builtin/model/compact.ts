import { textOf } from '../../../../domain/agent/conversation/entries.ts';
import { turnsToKeep } from '../../../../domain/agent/conversation/moves.ts';
import {
  CHARACTERS_PER_TOKEN,
  type ContextItem,
  isTurn,
} from '../../../../domain/agent/conversation/state.ts';
import { NO_USAGE } from '../../../../domain/run/spending/usage.ts';
import { shorten } from '../../../../domain/text.ts';
import type { ConversationJob } from '../conversation.ts';
import { callModel, retryOrEnd } from './call.ts';
import { promptOf } from './messages.ts';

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
