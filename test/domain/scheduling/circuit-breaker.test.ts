import { expect, test } from 'vitest';
import { failure } from '../../../domain/attempt/failure.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { circuitBreaker } from '../../../domain/scheduling/circuit-breaker.ts';
import { diagnose, landed, play, refused } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const IDS = ['A', 'B', 'C'];
const setAsideWith = (outcomeOf, ids = IDS) =>
  ids.reduce((state, id) => play(state, [outcomeOf(id)], id), stateOf({ limits: { attemptsPerTask: 1 } }));

test('three tasks set aside for the same failure trip the breaker; two, or different failures, do not', () => {
  expect(circuitBreaker(setAsideWith(() => refused()))).toMatchObject({ code: 'same_failure', taskIds: IDS });
  expect(circuitBreaker(setAsideWith(() => refused(), ['A', 'B']))).toBeUndefined();
  expect(circuitBreaker(setAsideWith((id) => refused(id)))).toBeUndefined();
});

test('a fault of the machine sets a task aside at once with its finished work, and trips the breaker the second time', () => {
  const outcome = { ...refused(), failure: failure('environment', 'it needs .env') };
  const once = play(stateOf(), [outcome], 'A');

  expect(once.records).toMatchObject([
    { setAside: 'dead_letter', recheck: { why: 'finished' }, recovery: { due: null } },
  ]);
  expect(circuitBreaker(once)).toBeUndefined();
  expect(circuitBreaker(play(once, [outcome], 'B'))).toMatchObject({ code: 'same_failure' });
});

test.each([
  ['environment_issue', 'high', 'same_diagnosis'],
  ['environment_issue', 'low', undefined],
  ['implementation_error', 'high', undefined],
])('three different failures diagnosed as %s with %s confidence give %s', (category, confidence, code) => {
  const state = IDS.reduce(
    (before, id) => diagnose(before, 'give_up', { category, confidence }, id),
    setAsideWith((id) => refused(id)),
  );

  expect(circuitBreaker(state)?.code).toBe(code);
});

test.each([{ kind: 'resume' }, { kind: 'requeue', taskId: 'A' }])('$kind resets the breaker', (command) => {
  expect(
    circuitBreaker(
      applyCommand(
        setAsideWith(() => refused()),
        command,
      ),
    ),
  ).toBeUndefined();
});

test('after a landing, earlier "no changes" failures stop counting, unless the agent also crashed', () => {
  const afterLanding = (fields) => {
    const state = setAsideWith(() => refused('a', { failure: { ...failure('no_changes'), ...fields } }));
    return circuitBreaker(play(state, [landed()]))?.code;
  };

  expect([afterLanding({}), afterLanding({ agentError: 'killed' })]).toEqual([undefined, 'same_failure']);
});

test('200 tasks set aside trip the breaker, whatever their causes', () => {
  const codeWith = (length) =>
    circuitBreaker(
      setAsideWith(
        (id) => refused(id),
        Array.from({ length }, (_, index) => `T${index}`),
      ),
    )?.code;

  expect([199, 200].map(codeWith)).toEqual([undefined, 'too_many_set_aside']);
});
