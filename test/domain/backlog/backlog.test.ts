import { describe, expect, test } from 'vitest';
import { commandsToContinue } from '../../../domain/backlog/continuation.ts';
import { nextBacklogSteps, stoppingSteps } from '../../../domain/backlog/next-steps.ts';
import { blockersNamedIn, inBacklogOrder, priorityOf } from '../../../domain/backlog/order.ts';
import { firstBacklogState, newItem, withItem } from '../../../domain/backlog/state.ts';
import { followed, progress, RULES, spent } from '../../support/follow.ts';

const PULL = { number: 12, url: 'u' };
const item = (number, stage, more = {}) => ({
  ...newItem({ number, title: 'T', url: 'u' }, `b${number}`),
  stage,
  ...more,
});
const waits = (number, hold = null) => ({ number, title: 'T', url: 'u', hold, blockers: [] });

/** `items` are pairs of an item and what a poll sees of it. */
function poll(items, { waiting = [], rules = {}, day = { date: 'today', spentUsd: 0 } } = {}) {
  const { state, steps } = nextBacklogSteps(
    { ...firstBacklogState(null), items: items.map(([one]) => one), day },
    {
      date: 'today',
      items: items.map(([{ number }, seen]) => ({
        number,
        wanted: true,
        run: null,
        follow: null,
        answered: false,
        ...seen,
      })),
      waiting,
      waitingCount: waiting.length,
    },
    { ...RULES, label: 'ralph', maxIssues: 2, maxPulls: 3, dailyCostUsd: null, ...rules },
  );
  return {
    state,
    stages: state.items.map(({ stage }) => stage),
    steps: steps.map(({ kind, number }) => `${kind} ${number}`),
  };
}
const running = (number, more) => [item(number, 'working'), { run: progress('running', more) }];
const inReview = (number) => [item(number, 'following', { pull: PULL }), { follow: followed() }];

describe('one issue', () => {
  const follow = (stage) => ({ follow: followed({ stage }) });
  test.each([
    ['working', { run: progress('running') }, 'working', []],
    ['working', { run: progress('interrupted') }, 'working', ['work 1']],
    ['working', { run: progress('done', { pull: PULL }) }, 'working', ['follow 1']],
    ['working', { run: progress('done') }, 'needs_person', []],
    ['working', { run: progress('stuck') }, 'needs_person', []],
    ['working', { run: progress('running'), wanted: false }, 'working', ['halt 1']],
    ['needs_person', { run: progress('stuck'), answered: true }, 'needs_person', ['work 1']],
    ['needs_person', { run: progress('interrupted') }, 'needs_person', []],
    ['needs_person', { run: progress('running') }, 'working', []],
    ['stopped', {}, 'stopped', ['work 1']],
    ['stopped', { wanted: false }, 'stopped', []],
    ['stopped', follow('stopped'), 'stopped', ['follow 1']],
    ['following', { ...follow('open'), wanted: false }, 'following', ['unfollow 1']],
    ['following', { ...follow('watching'), wanted: false }, 'following', []],
    ['following', { ...follow('merged'), wanted: false }, 'merged', []],
    ['following', follow('reverted'), 'ended', []],
    ['following', follow('closed'), 'ended', []],
    ['ended', {}, 'ended', []],
    ['ended', { answered: true }, 'ended', ['work 1']],
    ['merged', {}, 'merged', []],
  ])('%s, seeing %j', (stage, seen, next, steps) =>
    expect(poll([[item(1, stage, { pull: seen.follow ? PULL : null }), seen]])).toMatchObject({
      stages: [next],
      steps,
    }),
  );

  test('that is reopened after its merge waits for a comment', () => {
    const [closed] = poll([[item(1, 'merged'), { wanted: false }]]).state.items;
    expect(poll([[closed, {}]])).toMatchObject({ stages: ['ended'], steps: [] });
  });

  test('an answer goes to the tasks that were set aside, or else becomes a task', () => {
    const answer = { id: 5, text: 'Use dollars.' };
    expect(commandsToContinue(progress('stuck', { setAside: ['T2'] }), answer)).toEqual([
      { kind: 'requeue', taskId: 'T2', hint: 'Use dollars.' },
    ]);
    expect(commandsToContinue(progress('stuck'), answer)).toMatchObject([
      { edits: [{ add: { notes: 'Use dollars.' } }] },
    ]);
    for (const run of [progress('unusable'), progress('stuck', { setAside: null })])
      expect(commandsToContinue(run, answer)).toEqual([]);
  });
});

describe('limits', () => {
  const waiting = [waits(7, 'blocked'), waits(8, 'unvetted'), waits(9), waits(10), waits(11)];

  test('issues that are not held are taken in order, while there is room for their work and pull requests', () => {
    expect(poll([], { waiting }).steps).toEqual(['work 9', 'work 10']);
    expect(poll([running(1)], { waiting }).steps).toEqual(['work 9']);
    expect(poll([inReview(1), inReview(2)], { waiting }).steps).toEqual(['work 9']);
    expect(poll([inReview(1), inReview(2), running(3)], { waiting }).steps).toEqual([]);
  });

  test('work that has begun goes first', () => {
    expect(poll([running(1), [item(2, 'queued'), { run: progress('stuck') }]], { waiting }).steps).toEqual([
      'work 2',
    ]);
  });

  test('a missing key costs one issue, and not every issue', () => {
    const { state, steps } = poll([[item(1, 'working'), { run: progress('unusable') }]], { waiting });
    expect(steps).toEqual([]);
    expect(firstBacklogState(state).items).toMatchObject([{ stage: 'queued', holdsBacklog: false }]);
  });

  test("the day's budget stops all work, which continues the next day", () => {
    const rules = { dailyCostUsd: 5 };
    const today = poll([running(1, { usage: spent(2) })], {
      waiting,
      rules,
      day: { date: 'today', spentUsd: 3 },
    });
    expect([today.state.day.spentUsd, today.steps]).toEqual([5, ['halt 1']]);
    const queued = [item(1, 'queued', { usage: spent(2) }), { run: progress('stuck', { usage: spent(2) }) }];
    const next = poll([queued], { rules, day: { date: 'yesterday', spentUsd: 5 } });
    expect([next.state.day.spentUsd, next.steps]).toEqual([0, ['work 1']]);
  });

  test("an issue's own budget needs a person, and the day's does not", () => {
    const stages = (costUsd) =>
      poll([[item(1, 'working'), { run: progress('budget', { usage: spent(2) }) }]], {
        rules: { budget: { ...RULES.budget, costUsd } },
      }).stages;
    expect([stages(2), stages(9)]).toEqual([['needs_person'], ['queued']]);
  });

  test('stopping halts the pipelines and leaves the pull requests', () => {
    const items = [item(1, 'working'), item(2, 'following'), item(3, 'merged')];
    expect(stoppingSteps({ items })).toEqual([
      { kind: 'halt', number: 1, stage: 'queued' },
      { kind: 'unfollow', number: 2 },
    ]);
  });

  test('the state does not grow with the issues that are finished', () => {
    let state = withItem(firstBacklogState(null), item(0, 'needs_person'));
    for (let number = 1; number <= 200; number++) state = withItem(state, item(number, 'merged'));
    expect([state.items.length, state.items[0].number]).toEqual([51, 0]);
  });
});

describe('order', () => {
  test.each([
    [['P0'], 0],
    [['bug', 'priority: high'], 1],
    [['Priority/3'], 3],
    [['P-low', 'urgent'], 0],
    [['low priority'], 3],
    [['high memory use', 'v1', 'python 3'], 2],
    [['constructor', 'p'], 2],
  ])('%j has the priority %i', (labels, priority) => expect(priorityOf(labels)).toBe(priority));

  test('priority comes before age', () => {
    const issues = [
      [1, [], 2],
      [2, [], 1],
      [3, ['P1'], 3],
    ].map(([number, labels, createdAt]) => ({ number, labels, createdAt }));
    expect(inBacklogOrder(issues).map(({ number }) => number)).toEqual([3, 2, 1]);
  });

  test('blockers are read from the visible text', () => {
    expect(
      blockersNamedIn('Like #1.\n\n**Blocked by:** #3, #4 and #5. depends on #6 <!-- blocked by #9 -->'),
    ).toEqual([3, 4, 5, 6]);
  });
});
