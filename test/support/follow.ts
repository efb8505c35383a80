import { summariseCi } from '../../domain/follow/ci.ts';
import { firstFollowState } from '../../domain/follow/state.ts';
import { NO_BUDGET } from '../../domain/run/spending/budget.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';

export const RULES = { pollMs: 30_000, merge: true, ciRounds: 3, reviewRounds: 3, budget: NO_BUDGET };

export const check = (name, result, more = {}) => ({
  name,
  result,
  attemptId: `${name}-1`,
  rerunId: null,
  wasRerun: false,
  url: null,
  ...more,
});
export const ci = (...checks) => summariseCi(checks);
export const spent = (costUsd) => ({ inputTokens: 10, outputTokens: 10, costUsd });

export const followed = (more = {}) => ({
  ...firstFollowState({ number: 12, url: 'https://forge.test/o/r/pull/12', title: 'T' }, null),
  ...more,
});

export const progress = (state, more = {}) => ({
  state,
  summary: 'It stopped.',
  questions: [],
  pull: null,
  setAside: [],
  usage: NO_USAGE,
  spentMs: 0,
  attempts: 1,
  repair: null,
  ...more,
});
