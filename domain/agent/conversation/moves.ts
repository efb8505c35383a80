import { budgetAfter } from '../../run/spending/budget.ts';
import { formatDuration } from '../../text.ts';
import { turnLimitHit } from '../unfinished.ts';
import { type RequestOutcome, textOf } from './entries.ts';
import type { ConversationSpec } from './spec.ts';
import { type ConversationState, estimateTokens, isTurn, type Turn } from './state.ts';
import { kindOf } from './tools.ts';

/**
 * The workflow's next action. It passes through the Temporal server, so it carries tool names but no
 * arguments or text.
 */
export type Move =
  | { kind: 'think'; turn: number }
  | { kind: 'compact' }
  | { kind: 'use'; at: number; calls: { index: number; name: string }[] }
  | { kind: 'wait' }
  | { kind: 'end' };

/** The decision that the request is over, with its outcome. */
export interface Conclusion {
  kind: 'conclude';
  outcome: RequestOutcome;
  answer: string;
}

const MAX_EMPTY_REPLIES = 3;
const MAX_OVERFLOWS = 3;
const MAX_PARALLEL_READS = 8;

export type ConversationLimits = Pick<ConversationSpec, 'maxTurns' | 'allowance' | 'compaction' | 'readOnly'>;

const conclude = (outcome: RequestOutcome, answer = ''): Conclusion => ({
  kind: 'conclude',
  outcome,
  answer,
});

/**
 * Decides what the conversation does next: finish the current turn, stop at a limit, compact, or call the
 * model.
 */
export function nextMove(state: ConversationState, limits: ConversationLimits): Move | Conclusion {
  const { turn, requestState } = state;
  if (requestState.end) return { kind: 'end' };
  const pending = turn && finishTurn(turn);
  const limit = pending ?? limitReached(state, limits);
  if (limit) return limit;
  return turnsToKeep(state, limits) === undefined
    ? { kind: 'think', turn: requestState.turns + 1 }
    : { kind: 'compact' };
}

function finishTurn({ at, parts, calls, cut }: Turn): Move | Conclusion | undefined {
  if (calls.length === 0) return cut ? undefined : conclude({ kind: 'finished' }, textOf(parts));
  for (const { result } of calls) {
    const kind = result?.effect;
    if (kind === 'done' || kind === 'gave_up' || kind === 'asks') return conclude({ kind }, result?.output);
  }
  const open = calls.flatMap((call, index) => (call.result ? [] : { ...call, index }));
  const [first] = open;
  if (!first) return undefined;
  if (first.question && first.answer === undefined) return { kind: 'wait' };
  const reads = open.findIndex(({ name }) => kindOf(name) !== 'read');
  const batch = open.slice(0, Math.min(reads < 0 ? open.length : Math.max(reads, 1), MAX_PARALLEL_READS));
  return { kind: 'use', at, calls: batch.map(({ index, name }) => ({ index, name: name.slice(0, 40) })) };
}

function limitReached(
  { requestState, items }: ConversationState,
  { maxTurns, allowance }: ConversationLimits,
): Conclusion | undefined {
  const { costUsd, tokens, timeMs } = budgetAfter(allowance, requestState.usage);
  const failed = (reason: string): Conclusion => conclude({ kind: 'failed', reason });
  if ((costUsd ?? 1) <= 0 || (tokens ?? 1) <= 0) return conclude({ kind: 'over_budget' });
  if (timeMs !== null && requestState.spentMs >= timeMs)
    return conclude({ kind: 'at_limit', reason: `the agent timed out after ${formatDuration(timeMs)}` });
  if (requestState.turns >= maxTurns)
    return conclude({ kind: 'at_limit', reason: turnLimitHit(maxTurns).reason });
  if (requestState.emptyReplies >= MAX_EMPTY_REPLIES)
    return failed(`the model gave ${MAX_EMPTY_REPLIES} empty replies in a row`);
  if (
    requestState.overflows > MAX_OVERFLOWS ||
    (requestState.overflows > 0 && !requestState.compacted && !items.some(isTurn))
  )
    return failed("the request is too long for the model's context");
  return undefined;
}

/**
 * Returns how many recent turns a compaction should keep, or undefined if none is due. Each context overflow
 * lowers the number.
 */
export function turnsToKeep(
  { requestState, items, tokens }: ConversationState,
  { compaction }: ConversationLimits,
): number | undefined {
  const { atTokens, keep } = compaction;
  if (requestState.compacted || (requestState.overflows === 0 && (atTokens === null || tokens < atTokens)))
    return undefined;
  const turns = items.filter(isTurn);
  if (requestState.overflows > 0)
    return Math.min([keep, 1][requestState.overflows - 1] ?? 0, turns.length - 1);
  let kept = Math.min(keep, turns.length - 1);
  // Keep fewer turns if they would fill more than half of the threshold.
  while (kept > 1 && estimateTokens(turns.slice(-kept)) > (atTokens ?? 0) / 2) kept--;
  return kept > 0 ? kept : undefined;
}
