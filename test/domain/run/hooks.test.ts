import { expect, test } from 'vitest';
import { ANY_LOCAL_RUN } from '../../../domain/reporting/advice.ts';
import { toRunEvent } from '../../../domain/reporting/text/event.ts';
import { hookCalls, hookEnvironment, needsNotification } from '../../../domain/run/hooks.ts';
import { STOP_REQUESTED } from '../../../domain/run/stop-reason.ts';
import { runStoppedEvent } from '../../../domain/run/workflow-events.ts';
import { stateOf } from '../../support/state.ts';

const ended = (outcome, ids = []) => ({ event: 'attempt_ended', outcome, landed: ids });
const hooksOf = (event) => hookCalls(event).map(({ hook }) => hook);

test.each([
  [{ event: 'iteration' }, ['before_iteration']],
  [ended('landed', ['T1', 'T2']), ['after_iteration', 'task_done', 'task_done']],
  [ended('refused'), ['after_iteration', 'failure']],
  [ended('blocked'), ['after_iteration', 'failure']],
  [ended('conflict'), ['after_iteration']],
  [ended('busy'), ['after_iteration']],
  [{ event: 'run_stopped' }, ['stop']],
  [{ event: 'diagnosis_started' }, []],
])('%j calls the hooks %j', (event, hooks) => {
  expect(hooksOf(event)).toEqual(hooks);
});

test('each task of a batch gets a task_done hook with its own id', () => {
  const event = { event: 'iteration_done', taskId: 'T1', attempt: 2, class: 'complete', reason: null };

  expect(hookEnvironment(hookCalls(ended('landed', ['T1', 'T2'])).at(-1), event)).toEqual({
    RALPH_HOOK: 'task_done',
    RALPH_TASK_ID: 'T2',
    RALPH_ATTEMPT: '2',
    RALPH_OUTCOME: 'complete',
    RALPH_REASON: '',
  });
});

test('the stop hook gets the documented reason and the exit status', () => {
  const event = toRunEvent(runStoppedEvent(stateOf(), STOP_REQUESTED, 0), ANY_LOCAL_RUN);

  expect(hookEnvironment({ hook: 'stop' }, event)).toEqual({
    RALPH_HOOK: 'stop',
    RALPH_STOP_REASON: 'stopped',
    RALPH_EXIT_CODE: '2',
  });
});

test.each([
  [{ event: 'run_stopped' }, true],
  [{ event: 'task_set_aside' }, true],
  [{ event: 'waiting', tries: 1 }, true],
  [{ event: 'waiting', tries: 2 }, false],
  [ended('refused'), false],
])('the user is notified of %j: %s', (event, notified) => {
  expect(needsNotification(event)).toBe(notified);
});
