import type { z } from 'zod';
import type { ProviderName } from '../agent/provider.ts';
import type { ProviderRefusal } from '../attempt/outcome.ts';
import type { providerBackoffSchema } from '../run/schema.ts';
import type { RunState } from '../run/state.ts';
import type { StopReason } from '../run/stop-reason.ts';

const FIRST_BACKOFF_MS = 5_000;
const LONGEST_BACKOFF_MS = 15 * 60_000;
/** How long providers may refuse work without giving a reset time before the run asks for a person. */
const GIVE_UP_AFTER_MS = 6 * 3_600_000;
/** A reset time is capped at this length, which covers a weekly limit. */
const LONGEST_RESET_MS = 8 * 86_400_000;

/** No agent of any role starts on a provider during its backoff. */
export type ProviderBackoff = z.infer<typeof providerBackoffSchema>;
type TimedBackoff = ProviderBackoff & { until: number };
type ProviderState = Pick<RunState, 'providers' | 'reviewer' | 'backoffs'>;

export function backoffOf({ backoffs }: ProviderState, provider: ProviderName): ProviderBackoff | undefined {
  return backoffs.find((backoff) => backoff.provider === provider);
}

/** The most preferred provider that can take work. Work returns to a provider as soon as its backoff ends. */
export function freeProvider(state: ProviderState, now: number): ProviderName | undefined {
  const isFree = (name: ProviderName): boolean => {
    const backoff = backoffOf(state, name);
    return !backoff || (backoff.until !== null && backoff.until <= now);
  };
  // A configured reviewer has no fallback, so nothing starts while it is backing off.
  return state.reviewer === null || isFree(state.reviewer) ? state.providers.find(isFree) : undefined;
}

/** The backoff that must end before any agent can start, if there is one. */
export function waitingFor(state: ProviderState): TimedBackoff | undefined {
  const timed = (names: readonly (ProviderName | null)[]): TimedBackoff[] =>
    state.backoffs.flatMap(({ until, ...backoff }) =>
      until !== null && names.includes(backoff.provider) ? { ...backoff, until } : [],
    );
  const allBackingOff = state.providers.every((name) => backoffOf(state, name));
  const builders = allBackingOff ? timed(state.providers).sort((a, b) => a.until - b.until) : [];
  return [...builders.slice(0, 1), ...timed([state.reviewer])].sort((a, b) => b.until - a.until)[0];
}

function withoutBackoff(state: RunState, provider: ProviderName): RunState {
  return { ...state, backoffs: state.backoffs.filter((backoff) => backoff.provider !== provider) };
}

/** The provider accepted an agent that started at `since`. This clears only a backoff that had ended by then. */
export function providerAccepted(state: RunState, provider: ProviderName, since: number): RunState {
  const until = backoffOf(state, provider)?.until ?? null;
  return until !== null && until <= since ? withoutBackoff(state, provider) : state;
}

export function providerRefused(
  state: RunState,
  provider: ProviderName,
  refusal: ProviderRefusal,
  now: number,
): RunState {
  const { reason } = refusal;
  const cleared = withoutBackoff(state, provider);
  const backOff = (backoff: Pick<ProviderBackoff, 'until' | 'since' | 'times'>): RunState => ({
    ...state,
    backoffs: [...cleared.backoffs, { provider, reason, ...backoff }],
  });
  const stop = (stopReason: StopReason): RunState =>
    // Defer the stop while agents are active. A round of work on a pull request first pushes what has landed.
    state.active.length > 0 || state.pipeline?.job === 'repair'
      ? { ...cleared, pendingStop: stopReason }
      : { ...cleared, stopReason };

  if (refusal.kind === 'unusable') {
    const { fix, advice } = refusal;
    // An unusable fallback is dropped, and the run keeps waiting for its main provider.
    return provider === state.providers[0] || provider === state.reviewer
      ? stop({ code: 'provider_unusable', reason: 'provider', detail: reason, fix, advice })
      : backOff({ until: null, since: now, times: 1 });
  }
  if (refusal.retryAt !== null && refusal.retryAt > now) {
    const until = Math.min(refusal.retryAt, now + LONGEST_RESET_MS);
    return backOff({ until, since: until, times: 0 });
  }
  const before = backoffOf(state, provider);
  // Agents that are refused during the same backoff count as one refusal.
  if (before && (before.until === null || before.until > now)) return state;
  const since = Math.min(before?.since ?? now, now);
  const times = (before?.times ?? 0) + 1;
  const until = now + Math.min(FIRST_BACKOFF_MS * 2 ** (times - 1), LONGEST_BACKOFF_MS);
  const next = backOff({ since, times, until });
  const isGivenUp = (name: ProviderName): boolean => {
    const backoff = backoffOf(next, name);
    return !!backoff && (backoff.until === null || now - backoff.since >= GIVE_UP_AFTER_MS);
  };
  return (provider === state.reviewer ? [provider] : state.providers).every(isGivenUp)
    ? stop({ code: 'provider_busy', reason: 'provider', detail: reason, forMs: now - since })
    : next;
}
