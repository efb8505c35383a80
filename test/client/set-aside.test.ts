import { expect, test } from 'vitest';
import { catchUpLines } from '../../client/api/format/catch-up.ts';
import { eventLines } from '../../client/api/format/events.ts';
import { keyLinesOf } from '../../client/api/set-aside.ts';
import { setAsideLines } from '../../client/cli/commands/run/set-aside.ts';
import { closingWords } from '../../domain/attempt/builder-report.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { ANY_LOCAL_RUN } from '../../domain/reporting/advice.ts';
import { deadLetterOf } from '../../domain/reporting/dead-letter-view.ts';
import { runLabel, taskLabel } from '../../domain/reporting/labels.ts';
import { idleStatus } from '../../domain/reporting/status.ts';
import { toRunEvent } from '../../domain/reporting/text/event.ts';
import { nextCommand } from '../../domain/reporting/text/failure.ts';
import { recordOf } from '../../domain/run/state.ts';
import { withDeadLetter } from '../support/reducers.ts';

test("a task that is set aside shows its cause, the agent's last words and one command", () => {
  const letter = deadLetterOf(recordOf(withDeadLetter(), 'T1'), 'Parse dates');
  const text = setAsideLines({ ...letter, output: '$ npm test\nSyntaxError', lastWords: 'It works.' }).join(
    '\n',
  );

  expect(text).toMatch(
    /^✗ T1 Parse dates \(set aside after 3 attempts\)\nCause +c\nOutput +\$ npm test\n {10}SyntaxError\nAgent +It works\./,
  );
  expect(text).toMatch(/\nNext: ralph requeue T1 --hint "what to do differently"$/);
  expect(text).not.toMatch(/progress|dead.letter|blocked/);
});

test.each([
  ['answer', 'question', 'ralph requeue T1 --hint "your answer"'],
  ['fix_environment', 'environment', 'ralph requeue T1'],
  ['hand_in', 'taken_over', 'ralph task done T1'],
  ['approve_remedy', 'check', 'ralph approve T1'],
  ['approve_work', 'no_verdict', 'ralph approve T1'],
  ['approve_work', 'review_rejected', 'ralph requeue T1 --hint "what to do differently"'],
])('the next command for %s after %s', (code, cause, command) => {
  expect(nextCommand('T1', { code }, failure(cause))).toBe(command);
});

test('of a long output, the lines about the failure are shown', () => {
  const passing = Array(20).fill('ok 1 - adds');

  expect(keyLinesOf(['$ npm test', ...passing, 'not ok 2 - rounds', ...passing].join('\n'))).toMatch(
    /^\$ npm test\nnot ok 2 - rounds\n/,
  );
  expect(keyLinesOf('')).toBe(null);
});

test.each([
  ['I gave up.\n```json\n{"requestedStatus": "blocked"}\n```', 'I gave up.'],
  ['{"requestedStatus": "blocked", "blocker": "No key"}', 'No key'],
  ['Use {braces}', 'Use {braces}'],
])("the agent's last words leave out its closing report: %j", (answer, words) => {
  expect(closingWords(answer)).toBe(words);
});

test.each([
  ['dead_letter', 'refs/x', 'a check failed', 'set aside'],
  ['blocked', 'refs/x', 'the agent asks: why?', 'set aside'],
  ['blocked', null, 'you have taken it over', 'taken over'],
  ['blocked', null, 'no key yet', 'marked as blocked in the plan'],
  ['blocked', null, 'meant for a person: do it, then tick its box', 'meant for a person'],
])('the label of a task that is %s, with the work %s, because %s', (status, ref, reason, label) => {
  expect(taskLabel({ status, ref, reason })).toBe(label);
});

test('a run that waits for a person says why', () => {
  const label = (reason, deadLetters) => runLabel({ state: 'needs_you', ending: { reason }, deadLetters });

  expect([label('set_aside', [{}, {}]), label('approval', [{}]), label('set_aside', [])]).toEqual([
    '2 tasks set aside',
    'waiting for approval',
    'waiting for a person',
  ]);
});

test.each([
  ['partial_progress', {}, ''],
  ['failed', {}, ' (the same failure as the attempt before)'],
  ['failed', { agentError: 'it crashed' }, ' (it crashed)'],
  ['no_progress', {}, ' (no new changes)'],
])('a refusal of the class %s says only what happened', (kind, more, note) => {
  const ended = { event: 'attempt_ended', outcome: 'refused', class: kind };
  const event = toRunEvent(
    { ...ended, failure: { ...failure('check', 'lint failed'), ...more } },
    ANY_LOCAL_RUN,
  );

  expect([event.class, eventLines(event, {})]).toEqual([kind, [`  ✗ refused: lint failed${note}`]]);
});

const catchUp = (status, earlier) =>
  catchUpLines({ ...idleStatus('id', 'plan.md', []), ...status }, earlier, (_, text) => text).join('\n');

test('joining a run shows where it stands, and not how it got there', () => {
  const task = (id, status, more) => ({
    id,
    title: `Do ${id}`,
    status,
    attempts: 1,
    proof: 'tested',
    ...more,
  });
  const tasks = [
    task('T1', 'done'),
    task('T2', 'running', { attempts: 2, reason: 'lint failed' }),
    task('T3', 'dead_letter', { reason: 'no key' }),
  ];
  const text = catchUp({ state: 'running', tasks }, [{ event: 'warning' }]);

  expect(text).toMatch(/^Running · 1\/3 tasks done.*\n.*`ralph logs`.*1 warning/);
  expect(text).toContain(
    '! T3 Do T3 (set aside)\n  no key\n▶ T2 Do T2 (attempt 2)\n  before this: lint failed',
  );
  expect(text).not.toContain('T1');
});

test('joining a pipeline that its review holds back shows the latest findings', () => {
  const review = (name) => ({ event: 'findings', reviewers: [name], findings: [] });

  expect(catchUp({ ending: { reason: 'held' } }, [review('old'), review('new')]).match(/old|new/g)).toEqual([
    'new',
  ]);
});
