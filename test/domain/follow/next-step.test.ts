import { describe, expect, test } from 'vitest';
import { isIdle, nextFollowStep } from '../../../domain/follow/next-step.ts';
import { roundBegun, roundEnded } from '../../../domain/follow/rounds.ts';
import { firstFollowState, pollDelayMs } from '../../../domain/follow/state.ts';
import { check, ci, followed, progress, RULES, spent } from '../../support/follow.ts';

const MINUTE = 60_000;
const GREEN = ci(check('test', 'passed'));
const RED = ci(check('test', 'failed'));

const observed = ({ pull = {}, ...more } = {}) => ({
  pull: {
    number: 12,
    title: 'T',
    state: 'open',
    draft: false,
    head: { branch: 'b', commit: 'head', repository: 'o/r' },
    mergeability: 'ready',
    mergeCommit: null,
    ...pull,
  },
  base: 'base',
  behind: false,
  incoming: null,
  ci: GREEN,
  baseCi: null,
  comments: [],
  lastApproval: null,
  run: null,
  dayLeftUsd: null,
  ...more,
});

/** The decision after seeing the same thing twice, `after` milliseconds apart. */
function settled(seen, { state = followed(), rules = {}, after = MINUTE } = {}) {
  const first = nextFollowStep(state, observed(seen), { ...RULES, ...rules }, 1);
  return nextFollowStep(first.state, observed(seen), { ...RULES, ...rules }, after);
}
const nameOf = ({ step }) =>
  `${step.kind} ${step.activity ?? step.need?.code ?? step.round?.kind ?? step.stage ?? ''}`.trim();
const rerunnable = (more) => ci(check('test', 'failed', { rerunId: 'r', ...more }));
const used = (rounds) => ({ state: followed({ rounds: { ci: 0, review: 0, merge: 0, ...rounds } }) });

describe('an open pull request', () => {
  test.each([
    ['green CI', {}, {}, 'merge'],
    ['green CI without --merge', {}, { rules: { merge: false } }, 'wait awaiting_merge'],
    ['unmet rules', { pull: { mergeability: 'blocked' } }, {}, 'wait awaiting_rules'],
    ['a draft', { pull: { draft: true } }, {}, 'wait awaiting_rules'],
    ['no checks yet', { ci: ci() }, {}, 'wait awaiting_ci'],
    ['no checks for long', { ci: ci() }, { after: 11 * MINUTE }, 'need no_checks'],
    ['only skipped checks', { ci: ci(check('a', 'neutral')) }, { after: 11 * MINUTE }, 'need no_checks'],
    [
      'a failure beside a running check',
      { ci: ci(check('a', 'failed'), check('b', 'pending')) },
      {},
      'wait awaiting_ci',
    ],
    ['a check that never ends', { ci: ci(check('a', 'pending')) }, { after: 400 * MINUTE }, 'need ci_stuck'],
    ['a run that needs approval', { ci: ci(check('a', 'needs_person')) }, {}, 'need ci_approval'],
    ['a failure that the base has too', { ci: rerunnable(), baseCi: RED }, {}, 'need base_fails'],
    [
      'a failure while the base is being checked',
      { ci: RED, baseCi: ci(check('test', 'pending')) },
      {},
      'wait awaiting_ci',
    ],
    ['a first failure', { ci: rerunnable(), baseCi: GREEN }, {}, 'rerun'],
    ['a failure after a rerun', { ci: rerunnable({ wasRerun: true }) }, {}, 'begin_round ci'],
    ['a failure that cannot be rerun', { ci: RED }, {}, 'begin_round ci'],
    ['a cancelled check', { ci: ci(check('a', 'failed', { cancelled: true })) }, {}, 'need ci_stuck'],
    ['a failure after three rounds', { ci: RED }, used({ ci: 3 }), 'need ci_rounds'],
    ['comments', { comments: ['a'] }, {}, 'begin_round review'],
    ['comments after three rounds', { comments: ['a'] }, used({ review: 3 }), 'need review_rounds'],
    ['comments beside a need in CI', { comments: ['a'], ci: RED }, used({ ci: 3 }), 'begin_round review'],
    ['a base that has moved', { behind: true, incoming: GREEN }, {}, 'begin_round merge'],
    [
      'a base that has moved during CI',
      { behind: true, ci: ci(check('a', 'pending')) },
      {},
      'wait awaiting_ci',
    ],
    [
      'a conflict, which gets no CI',
      { behind: true, ci: ci(), pull: { mergeability: 'conflicts' } },
      {},
      'begin_round merge',
    ],
    [
      'a base that is being checked',
      { behind: true, incoming: ci(check('test', 'pending')) },
      {},
      'wait awaiting_base',
    ],
    ['a broken base', { behind: true, incoming: RED }, {}, 'need base_fails'],
    ['a spent day', { ci: RED, dayLeftUsd: 0 }, {}, 'wait awaiting_budget'],
    [
      'a spent budget',
      { ci: RED },
      { state: followed({ usage: spent(2) }), rules: { budget: { ...RULES.budget, costUsd: 2 } } },
      'need budget',
    ],
    ['a merge by a person', { pull: { state: 'merged', mergeCommit: 'm' }, ci: RED }, {}, 'end merged'],
    ['closing', { pull: { state: 'closed' } }, {}, 'end closed'],
  ])('%s', (_, seen, given, expected) => expect(nameOf(settled(seen, given))).toBe(expected));

  test('nothing is done about CI or comments until they are the same in two polls', () => {
    const first = (seen) => nameOf(nextFollowStep(followed(), observed(seen), RULES, 1));
    expect([{}, { ci: RED }, { comments: ['a'] }].map(first)).toEqual([
      'wait awaiting_ci',
      'wait awaiting_ci',
      'wait gathering_comments',
    ]);
  });

  test('a check is rerun once, and repaired if the rerun never starts', () => {
    const { state } = settled({ ci: rerunnable() });
    const asked = { ...state, reruns: [{ name: 'test', attemptId: 'test-1', until: 5 * MINUTE }] };
    const at = (now) => nameOf(nextFollowStep(asked, observed({ ci: rerunnable() }), RULES, now));
    expect([at(2 * MINUTE), at(6 * MINUTE)]).toEqual(['wait rerunning', 'begin_round ci']);
  });

  test('a need is idle only once it has been reported', () => {
    const { state, step } = settled({ ci: ci() }, { after: 11 * MINUTE });
    expect([isIdle(step, state), isIdle(step, { ...state, reported: ['no_checks: '] })]).toEqual([
      false,
      true,
    ]);
  });

  test('an idle poll changes nothing, and polls slow down', () => {
    const rules = { ...RULES, merge: false };
    const { state } = settled({}, { rules });
    expect(nextFollowStep(state, observed(), rules, 500 * MINUTE).state).toEqual(state);
    expect([MINUTE, 6 * MINUTE, 61 * MINUTE].map((now) => pollDelayMs(state, rules, now))).toEqual([
      30_000, 60_000, 120_000,
    ]);
  });
});

describe('a round', () => {
  function after(seen, run, replies = []) {
    const { state, step } = settled(seen);
    return roundEnded(roundBegun(state, step.round), step.round, run, replies, RULES, MINUTE);
  }
  const repair = (pushed, tasks = []) => ({ repair: { pushed, mergeFailure: null, tasks } });

  test.each([
    [null, 'run_round ci'],
    [progress('interrupted'), 'run_round ci'],
    [progress('running'), 'wait repairing_ci'],
    [progress('budget'), 'end_round ci'],
  ])('with the run %o', (run, expected) => {
    const { state, step } = settled({ ci: RED });
    expect(
      nameOf(nextFollowStep(roundBegun(state, step.round), observed({ ci: RED, run }), RULES, MINUTE)),
    ).toBe(expected);
  });

  test('is not repeated while the forge still shows the commit before its push', () => {
    const state = after({ ci: RED }, progress('done', { ...repair('new'), usage: spent(1) }));
    expect([state.rounds.ci, state.usage.costUsd]).toEqual([1, 1]);
    expect(nameOf(settled({ ci: RED }, { state, after: 2 * MINUTE }))).toBe('wait awaiting_ci');
  });

  test('that failed is not paid for again until the branch changes', () => {
    const state = after(
      { ci: RED },
      progress('done', repair(null, [{ id: 'ci', outcome: 'failed', detail: 'A test was deleted.' }])),
    );
    expect(settled({ ci: RED }, { state }).step.need).toEqual({
      code: 'ci_unrepaired',
      detail: 'test. A test was deleted.',
    });
    expect(nameOf(settled({ ci: RED, pull: { head: { commit: 'pushed' } } }, { state }))).toBe(
      'begin_round ci',
    );
  });

  test('whose provider is down is tried again after an hour', () => {
    const state = after({ ci: RED }, progress('unusable'));
    expect(
      [30, 62].map((minutes) => nameOf(settled({ ci: RED }, { state, after: minutes * MINUTE }))),
    ).toEqual(['need run_stopped', 'begin_round ci']);
  });

  test('that merges the base without an agent counts against no limit', () => {
    expect(after({ behind: true }, progress('done', { ...repair('new'), attempts: 0 })).rounds.merge).toBe(0);
  });

  const reply = (outcome, thread = null) => ({
    keys: ['a'],
    url: 'u',
    thread,
    outcome,
    lastApproval: 'review-1',
  });

  test('that ends in a question holds the merge until an approval', () => {
    const state = after({ comments: ['a'] }, progress('done', repair(null)), [reply('question')]);
    expect(
      ['review-1', 'review-2'].map((lastApproval) => nameOf(settled({ lastApproval }, { state }))),
    ).toEqual(['need open_comment', 'merge']);
  });

  test.each([
    [null, reply('committed'), 0],
    [null, reply('declined'), 1],
    [null, reply('committed', 5), 1],
    [5, reply('declined', 5), 0],
    [5, reply('question', 5), 1],
    [5, reply('committed', 6), 1],
  ])('a question in the thread %s, after the later reply %j', (thread, later, unsettled) => {
    const state = after({ comments: ['a'] }, progress('done'), [reply('question', thread)]);
    expect(roundEnded(state, { kind: 'review' }, progress('done'), [later], RULES, 0).unsettled).toHaveLength(
      unsettled,
    );
  });

  test('following again grants new rounds, but no new budget', () => {
    const last = followed({ usage: spent(3), rounds: { ci: 3, review: 3, merge: 0 }, answered: ['a'] });
    expect(firstFollowState(followed(), last)).toMatchObject({
      usage: spent(3),
      rounds: { ci: 0, review: 0 },
      answered: ['a'],
    });
  });
});

describe("after ralph's merge", () => {
  const state = followed({ merging: { head: 'head', base: 'base', refusal: null, retryAt: 0 } });
  const pull = { state: 'merged', mergeCommit: 'merge' };
  test.each([
    ['a green base', { ci: GREEN }, MINUTE, 'end merged'],
    ['a base whose CI has not begun', { ci: ci() }, MINUTE, 'wait awaiting_ci'],
    ['a base that has no CI', { ci: ci() }, 11 * MINUTE, 'end merged'],
    ['a base that was red before', { ci: RED, baseCi: RED }, MINUTE, 'end merged'],
    [
      'a run that a later commit cancelled',
      { ci: ci(check('test', 'failed', { cancelled: true })) },
      MINUTE,
      'end merged',
    ],
    ['a first failure', { ci: rerunnable(), baseCi: GREEN }, MINUTE, 'rerun'],
    ['a base that has turned red', { ci: rerunnable({ wasRerun: true }), baseCi: GREEN }, MINUTE, 'revert'],
  ])('%s', (_, seen, after, expected) =>
    expect(nameOf(settled({ pull, ...seen }, { state, after }))).toBe(expected),
  );
});
