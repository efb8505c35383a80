import { newEntry } from '../../domain/ledger/entries.ts';

/** A call that uses 100 tokens and takes a second. */
export const call = (role, costUsd, { provider = 'claude', model = 'sonnet', ...usage } = {}) => ({
  role,
  provider,
  model,
  usage: { inputTokens: 90, outputTokens: 10, costUsd, ...usage },
  durationMs: 1000,
});

/** An attempt that takes a minute. */
export const attempt = (outcome, calls, more = {}) =>
  newEntry({
    kind: 'attempt',
    name: 'r/001-T1-attempt-1',
    number: 1,
    outcome,
    calls,
    durationMs: 60_000,
    ...more,
  });
