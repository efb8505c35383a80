// Short ways to drive a run's reducers, for the unit tests in test/domain.
import { attemptEnded } from '../../domain/attempt/end.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { attemptStarted } from '../../domain/attempt/start.ts';
import { diagnosed } from '../../domain/recovery/remediation.ts';
import { NO_BUDGET } from '../../domain/run/spending/budget.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { activeOn, freeSlot, recordOf } from '../../domain/run/state.ts';
import { stateOf } from './state.ts';

export const HOUR = 3_600_000;
export const BUSY = { kind: 'busy', cause: 'outage', reason: 'down', retryAt: null };
export const UNUSABLE = { kind: 'unusable', reason: 'bad key', fix: 'key' };

export const taskRef = (id, fields = {}) => ({
  id,
  title: id,
  fingerprint: 'title.text',
  hasOwnCheck: true,
  workAlreadyLanded: false,
  parentId: null,
  ...fields,
});

/** Starts an attempt at a task, given by its id or as a `taskRef`. */
export function start(state, task = 'T1', fields = {}) {
  const resources = { provider: 'claude', slot: freeSlot(state), allowance: NO_BUDGET };
  const ref = typeof task === 'string' ? taskRef(task) : task;
  return attemptStarted(state, { task: ref, batchedTasks: [], base: 'head', ...resources, ...fields }, 0);
}

/** Ends the running attempt at a task. */
export const end = (state, outcome, taskId = 'T1') =>
  attemptEnded(state, activeOn(state, taskId), { outcome, usage: NO_USAGE }, 0);

/** Plays one whole attempt for each outcome. */
export const play = (state, outcomes, taskId = 'T1') =>
  outcomes.reduce((before, outcome) => end(start(before, taskId).state, outcome, taskId), state);

/** A failed check. Refusals with different causes also have different trees. */
export const refused = (cause = 'a', fields = {}) => ({
  kind: 'refused',
  failure: failure('check', cause),
  tree: `tree-${cause}`,
  touched: true,
  ...fields,
});

export const landed = (taskIds = ['T1'], fields = {}) => ({
  kind: 'landed',
  commit: 'new-head',
  projectGreen: true,
  taskIds,
  failedTasks: [],
  flaky: false,
  proof: 'tested',
  ...fields,
});

export const THREE_REFUSALS = ['a', 'b', 'c'].map((cause) => refused(cause));

/** A run in which T1 has used its three attempts. */
export const withDeadLetter = (changes = {}) => play(stateOf(changes), THREE_REFUSALS);

export const diagnosisOf = (fields = {}) => ({
  category: 'implementation_error',
  confidence: 'high',
  summary: 'It is wrong.',
  guidance: null,
  question: 'Which one?',
  clarification: 'This one.',
  parts: [
    { title: 'a', notes: '' },
    { title: 'b', notes: '' },
  ],
  ...fields,
});

export const diagnose = (state, remedy, fields = {}, taskId = 'T1') =>
  diagnosed(state, recordOf(state, taskId), { kind: 'diagnosed', diagnosis: diagnosisOf(fields), remedy });
