import { expect, test } from 'vitest';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { rejectionOf } from '../../../domain/run/commands.ts';
import { lastAllowedAttempt, recordOf } from '../../../domain/run/state.ts';
import { STOP_REQUESTED } from '../../../domain/run/stop-reason.ts';
import {
  BUSY,
  diagnose,
  end,
  play,
  refused,
  start,
  taskRef,
  UNUSABLE,
  withDeadLetter,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const onTask = (kind, fields = {}) => ({ kind, taskId: 'T1', ...fields });
const SUBMIT = onTask('submit', { commit: 'work', alreadyCommitted: false });
const running = (changes) => start(stateOf(changes)).state;
const approvable = () => play(stateOf(), [refused('a', { approvable: true })]);

test.each([
  ['run_closed', { kind: 'resume' }, stateOf({ stopReason: STOP_REQUESTED })],
  ['no_gate', { kind: 'proceed' }, stateOf()],
  ['nothing_to_approve', onTask('approve'), withDeadLetter()],
  ['agent_running', onTask('approve'), start(approvable()).state],
  ['agent_running', SUBMIT, running()],
  ['agent_running', onTask('redo', { attempts: 1 }), running()],
  ['no_failed_attempt', onTask('diagnose'), running()],
  ['not_set_aside', onTask('recover'), play(stateOf(), [refused()])],
  ['no_agent', onTask('release'), withDeadLetter()],
])(
  'a command that does not apply is refused with %s, and changes nothing: %j',
  (rejection, command, state) => {
    expect(rejectionOf(state, command)).toBe(rejection);
    expect(applyCommand(state, command)).toBe(state);
  },
);

test('resume undoes a pause, a requested stop, every backoff and the circuit breaker', () => {
  const waiting = play(withDeadLetter(), [BUSY], 'T2');
  const stopped = [{ kind: 'pause' }, { kind: 'stop' }].reduce(applyCommand, waiting);
  expect(stopped).toMatchObject({ paused: true, stopping: true, recentDeadLetters: ['T1'] });

  expect(applyCommand(stopped, { kind: 'resume' })).toEqual({
    ...waiting,
    backoffs: [],
    recentDeadLetters: [],
  });
});

test('only resume or stop ends a stop that the provider caused', () => {
  const state = play(stateOf(), [UNUSABLE]);
  const reasonAfter = (command) => applyCommand(state, command).stopReason?.reason;

  expect([{ kind: 'wake' }, onTask('requeue'), onTask('skip')].map(reasonAfter)).toEqual(
    Array(3).fill('provider'),
  );
  expect([{ kind: 'resume' }, { kind: 'stop' }].map(reasonAfter)).toEqual([undefined, undefined]);
});

test('proceed approves only the phase that is waiting', () => {
  const stopReason = { code: 'push_approval', reason: 'approval' };
  const state = stateOf({ stopReason, pipeline: { phase: 'approve-push', approved: null } });

  expect(applyCommand(state, { kind: 'proceed' })).toMatchObject({
    stopReason: null,
    pipeline: { approved: 'approve-push' },
  });
});

test('a new iteration limit counts from the attempts already used, and leaves other limits alone', () => {
  const state = withDeadLetter({ limits: { iterations: 4, tokens: 100 } });
  const limitsAfter = (fields) => applyCommand(state, { kind: 'limit', ...fields }).limits;

  expect(limitsAfter({ iterations: 2 })).toEqual({ ...state.limits, iterations: 5 });
  expect(limitsAfter({ iterations: null }).iterations).toBeNull();
  expect(limitsAfter({ costUsd: 9, parallel: 2 })).toEqual({ ...state.limits, costUsd: 9, parallel: 2 });
});

test('requeue gives a dead letter a full set of attempts, reopens it in the plan and wakes the run', () => {
  const waiting = { ...withDeadLetter(), stopReason: { code: 'tasks_set_aside', reason: 'set_aside' } };
  const state = applyCommand(waiting, onTask('requeue', { hint: 'Try X.' }));

  expect(state).toMatchObject({
    stopReason: null,
    edits: [{ taskId: 'T1', status: 'todo' }],
    records: [{ setAside: null, hint: 'Try X.' }],
  });
  expect(lastAllowedAttempt(state, 'T1')).toBe(6);
});

test('requeue gives an open task no more attempts, except one to read a hint that came during its last', () => {
  const onLast = start(play(stateOf(), [refused('a'), refused('b')])).state;
  const lastAfter = (fields) => lastAllowedAttempt(applyCommand(onLast, onTask('requeue', fields)), 'T1');

  expect([lastAfter({}), lastAfter({ hint: 'Try X.' })]).toEqual([3, 4]);
});

test.each([onTask('requeue'), onTask('recover'), SUBMIT])(
  '$kind raises a spent iteration limit by one attempt, and sets no limit where there is none',
  (command) => {
    const limitAfter = (iterations) =>
      applyCommand(withDeadLetter({ limits: { iterations } }), command).limits.iterations;

    expect([3, 10, null].map(limitAfter)).toEqual([4, 10, null]);
  },
);

test('approved work is verified from the attempt that was approved, and cannot be approved twice', () => {
  const state = applyCommand(play(approvable(), [refused('b')]), onTask('approve'));

  expect(start(state).input).toMatchObject({ recheck: { why: 'approved' }, earlier: [{ number: 1 }] });
  expect(rejectionOf(state, onTask('approve'))).toBe('nothing_to_approve');
});

test('recover applies the chosen remedy, or asks for a diagnosis if there is none', () => {
  const proposed = diagnose(withDeadLetter({ diagnoses: true }), 'reframe');
  expect(applyCommand(proposed, onTask('recover')).edits).toEqual([
    { taskId: 'T1', clarification: 'This one.' },
  ]);

  const state = [onTask('recover'), onTask('diagnose')].reduce(applyCommand, withDeadLetter());
  expect(recordOf(state, 'T1').recovery.due).toBe('recover');
});

test('work that is handed back is verified first, and a builder then continues with the hint', () => {
  const taken = applyCommand(withDeadLetter(), onTask('take_over'));
  const { state, input } = start(applyCommand(taken, { ...SUBMIT, hint: 'Try X.' }));
  expect(input.recheck).toMatchObject({ why: 'submitted', commit: 'work' });

  const after = end(state, refused('d'));
  expect(recordOf(after, 'T1').setAside).toBeNull();
  expect(start(after).input).toMatchObject({ recheck: null, hint: 'Try X.' });
});

test('take_over stops the agent, and refused work goes back to the person until a requeue', () => {
  const taken = applyCommand(running(), onTask('take_over'));
  expect(taken.active).toMatchObject([{ cancelRequested: true }]);

  const idle = end(taken, { kind: 'stopped' });
  const refusedOnce = play(applyCommand(idle, { ...SUBMIT, takenOver: true }), [refused()]);
  for (const state of [idle, refusedOnce])
    expect(recordOf(state, 'T1')).toMatchObject({ takenOver: true, setAside: 'blocked' });
  expect(
    recordOf(play(applyCommand(refusedOnce, onTask('requeue')), [refused('b')]), 'T1').setAside,
  ).toBeNull();
});

test('redo reopens a task with a full set of attempts, and always starts a builder', () => {
  const spent = stateOf({ iterations: 2, limits: { iterations: 2 } });
  const state = applyCommand(spent, onTask('redo', { attempts: 2, hint: 'Be polite.' }));

  expect(state).toMatchObject({ edits: [{ taskId: 'T1', reopen: true }], limits: { iterations: 3 } });
  expect(lastAllowedAttempt(state, 'T1')).toBe(5);
  expect(start(state, taskRef('T1', { workAlreadyLanded: true }))).toMatchObject({
    input: { key: { number: 3 }, recheck: null },
    promptContext: { redo: true, hint: 'Be polite.' },
  });
});

test('configure replaces the settings, and has the project tried again', () => {
  const state = stateOf({ project: { check: 'green', checkedAt: 'head' } });
  const after = (hasProjectCheck) =>
    applyCommand(state, { kind: 'configure', settings: { providers: ['codex'] }, hasProjectCheck });

  expect(after(true)).toMatchObject({ providers: ['codex'], project: { check: 'red', checkedAt: null } });
  expect(after(false).project.check).toBe('none');
});

test('each reject starts a new round of revision, and only at the plan gate', () => {
  const reject = (phase, code, rejection) =>
    applyCommand(stateOf({ stopReason: { code, reason: 'approval' }, pipeline: { phase, rejection } }), {
      kind: 'reject',
      hint: 'Shorter.',
    });

  expect(reject('approve-plan', 'plan_approval', { hint: 'Longer.', round: 1 })).toMatchObject({
    stopReason: null,
    pipeline: { phase: 'revise', rejection: { hint: 'Shorter.', round: 2 } },
  });
  expect(reject('approve-push', 'push_approval').pipeline.phase).toBe('approve-push');
});

test('edit_plan queues its edits after the earlier ones, and wakes the run', () => {
  const waiting = stateOf({ stopReason: { code: 'tasks_set_aside', reason: 'set_aside' } });
  const edits = ['T1', 'T2'].map((taskId) => ({ taskId, status: 'skipped' }));

  expect(
    edits.reduce((state, one) => applyCommand(state, { kind: 'edit_plan', edits: [one] }), waiting),
  ).toMatchObject({ edits, stopReason: null });
});

test("steer replaces the guidance in the next attempt's input", () => {
  const state = [['Old.'], ['New.']].reduce(
    (before, guidance) => applyCommand(before, { kind: 'steer', guidance }),
    stateOf(),
  );

  expect(start(state).input.guidance).toEqual(['New.']);
});

test('skip asks for an edit of the plan', () => {
  expect(applyCommand(stateOf(), onTask('skip')).edits).toEqual([{ taskId: 'T1', status: 'skipped' }]);
});

test('release stops only the agent that has the task, also in a batch, and the run continues', () => {
  const both = start(start(stateOf(), 'T2').state, 'T3', { batchedTasks: [taskRef('T1')] }).state;
  const state = applyCommand(both, onTask('release'));

  expect(state.active.map(({ cancelRequested }) => cancelRequested)).toEqual([false, true]);
  expect(end(state, { kind: 'stopped' }).stopping).toBe(false);
});
