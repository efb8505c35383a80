import type { Busy, ProviderName, Unusable } from '../agent/provider.ts';
import type { RunState } from '../run/state.ts';
import { formatDuration } from '../text.ts';

const FIRST_BACKOFF_MS = 5_000;
const LONGEST_BACKOFF_MS = 15 * 60_000;
/** How long providers may turn work away, with no reset time stated, before a person is asked. */
const PATIENCE_MS = 6 * 3_600_000;
/** A stated reset is believed up to here, which covers a weekly limit. */
const LONGEST_RESET_MS = 8 * 86_400_000;

/** No agent of any role starts on a provider while it is held. */
export interface ProviderBackoff {
  provider: ProviderName;
  /** Null: until a person resumes the run. */
  until: number | null;
  /** When it began to turn work away without saying for how long, and how often it has since. */
  since: number;
  times: number;
  reason: string;
}

type Providers = Pick<RunState, 'providers' | 'reviewer' | 'holds'>;

export function backoffOf({ holds }: Providers, provider: ProviderName): ProviderBackoff | undefined {
  return holds.find((hold) => hold.provider === provider);
}

/** The most preferred provider that is not held, so work returns to it as soon as its hold lapses. */
export function freeProvider(state: Providers, now: number): ProviderName | undefined {
  const isFree = (name: ProviderName): boolean => {
    const hold = backoffOf(state, name);
    return !hold || (hold.until !== null && hold.until <= now);
  };
  // A reviewer that was chosen by name has no stand-in, and work that it must judge is waiting.
  return state.reviewer === null || isFree(state.reviewer) ? state.providers.find(isFree) : undefined;
}

/** While no agent can start: the hold that must lapse for one to. */
export function waitingFor(state: Providers): (ProviderBackoff & { until: number }) | undefined {
  const timed = (names: readonly (ProviderName | null)[]): (ProviderBackoff & { until: number })[] =>
    state.holds.flatMap(({ until, ...hold }) =>
      until !== null && names.includes(hold.provider) ? { ...hold, until } : [],
    );
  const allHeld = state.providers.every((name) => backoffOf(state, name));
  const builders = allHeld
    ? timed(state.providers)
        .sort((a, b) => a.until - b.until)
        .slice(0, 1)
    : [];
  return [...builders, ...timed([state.reviewer])].sort((a, b) => b.until - a.until)[0];
}

const without = (state: RunState, provider: ProviderName): RunState => ({
  ...state,
  holds: state.holds.filter((hold) => hold.provider !== provider),
});

/** An agent that began at `since` has been served. That says nothing of a hold that another agent has met meanwhile. */
export function providerAccepted(state: RunState, provider: ProviderName, since: number): RunState {
  const until = backoffOf(state, provider)?.until ?? null;
  return until !== null && until <= since ? without(state, provider) : state;
}

export function providerRefused(
  state: RunState,
  provider: ProviderName,
  outcome: Busy | Unusable,
  now: number,
): RunState {
  const { reason } = outcome;
  const held = (hold: Pick<ProviderBackoff, 'until' | 'since' | 'times'>): RunState => ({
    ...state,
    holds: [...without(state, provider).holds, { provider, reason, ...hold }],
  });
  const halted = (message: string, next: string): RunState => ({
    ...without(state, provider),
    [state.active.length > 0 ? 'halt' : 'ending']: { reason: 'provider', message, next },
  });
  if (outcome.kind === 'unusable') {
    // A fallback that does not work is no reason to stop waiting for the provider that does.
    return provider === state.providers[0] || provider === state.reviewer
      ? halted(reason, outcome.remedy)
      : held({ until: null, since: now, times: 1 });
  }

  if (outcome.retryAt !== null && outcome.retryAt > now) {
    const until = Math.min(outcome.retryAt, now + LONGEST_RESET_MS);
    return held({ until, since: until, times: 0 });
  }
  const before = backoffOf(state, provider);
  // Agents that are turned away together count once.
  if (before && (before.until === null || before.until > now)) return state;
  const since = Math.min(before?.since ?? now, now);
  const times = (before?.times ?? 0) + 1;
  const next = held({
    since,
    times,
    until: now + Math.min(FIRST_BACKOFF_MS * 2 ** (times - 1), LONGEST_BACKOFF_MS),
  });
  const hopeless = (name: ProviderName): boolean => {
    const hold = backoffOf(next, name);
    return !!hold && (hold.until === null || now - hold.since >= PATIENCE_MS);
  };
  if (!(provider === state.reviewer ? [provider] : state.providers).every(hopeless)) return next;
  return halted(
    `The provider has turned work away for ${formatDuration(now - since)}: ${reason}`,
    'Once it is back, run `ralph resume`.',
  );
}
