// An attempt with several candidates. Each is an active agent of its own, with its own key, slot and ref, and all
// have the attempt's number.
import type { ProviderName } from '../agent/provider.ts';
import { attemptStarted, recordFor } from '../attempt/start.ts';
import type { TaskRecord } from '../attempt/task-record.ts';
import type { Budget } from '../run/spending/budget.ts';
import { freeSlot, lastAllowedAttempt, type RunState, recordOf, withRecord } from '../run/state.ts';
import { freeProvider } from '../scheduling/provider-backoff.ts';
import { withContender } from './standings.ts';

export const MOST_CANDIDATES = 8;

type Start = Parameters<typeof attemptStarted>[1];
type Started = ReturnType<typeof attemptStarted>;

/** Records the start of an attempt, and returns what each of its candidates needs. Most attempts have one. */
export function candidatesStarted(
  before: RunState,
  start: Start,
  now: number,
): { state: RunState; candidates: Omit<Started, 'state'>[] } {
  const record = recordFor(before, start.task);
  const { state: afterOne, ...only } = attemptStarted(before, start, now);
  // An interrupted attempt goes on with the candidates that it had, so that none of their work is lost.
  const interrupted = record.candidates ?? [];
  const count = interrupted.length || wantedCount(withRecord(before, record), record);
  // Existing work is verified once, and a person's editor builds one candidate at a time.
  if (count === 1 || only.input.recheck || start.provider === 'ide')
    return { state: afterOne, candidates: [only] };

  const providers = providersFor(before, start.provider, now);
  const allowance = shareOf(start.allowance, count);
  const earlierAttempts = record.earlier.filter(({ number }) => number <= record.attempts);
  const candidates: Omit<Started, 'state'>[] = [];
  const stored: NonNullable<TaskRecord['candidates']> = [];
  let state = before;
  for (let index = 0; index < count; index++) {
    const own = interrupted[index] ?? { earlier: index === 0 ? record.earlier : earlierAttempts };
    const provider = providers[index % providers.length] ?? start.provider;
    const { state: next, ...started } = attemptStarted(
      withRecord(state, { ...record, ...own }),
      { ...start, provider, allowance, slot: freeSlot(state) },
      now,
    );
    const candidate = { number: index + 1, of: count, standing: { is: 'waiting' } } as const;
    state = withContender(next, started.active.key, candidate);
    candidates.push({ ...started, active: { ...started.active, candidate } });
    const earlier = recordOf(state, record.taskId)?.earlier ?? [];
    stored.push({ earlier, slot: started.active.slot, recheck: null });
  }
  // Until one is chosen, the first candidate's work is the one that a person can take over.
  const updated = { ...(recordOf(afterOne, record.taskId) ?? record), ...stored[0] };
  return { state: withRecord(state, { ...updated, candidates: stored }), candidates };
}

function wantedCount(state: RunState, { taskId, attempts }: TaskRecord): number {
  const { count = 1, lastAttemptOnly = false } = state.candidates ?? {};
  return lastAttemptOnly && attempts + 1 < lastAllowedAttempt(state, taskId) ? 1 : count;
}

/** The providers that can take work now, starting with `first`. A crew's task stays with the crew's provider. */
function providersFor(state: RunState, first: ProviderName, now: number): ProviderName[] {
  const others = state.providers.filter(
    (name) => name !== first && name !== 'ide' && freeProvider({ ...state, providers: [name] }, now),
  );
  return state.providers.includes(first) ? [first, ...others] : [first];
}

function shareOf({ costUsd, tokens, timeMs }: Budget, count: number): Budget {
  return { costUsd: costUsd && costUsd / count, tokens: tokens && Math.ceil(tokens / count), timeMs };
}
