import { expect, test } from 'vitest';
import { settingFlags, settingVariables, shownPlan } from '../../editor/commands/arguments.ts';
import { decideByPlan, decideByState } from '../../editor/commands/run-decision.ts';
import { ended, PIPELINE, statusWith } from './status.ts';

const task = (status, waitsFor = []) => ({ status, waitsFor, waitsForStage: null });

function decide(more, { values = {}, overrides = {}, ...listing } = {}) {
  const [status, request] = [statusWith(more), { values, overrides }];
  const plan = { file: '/p/plan.md', branch: null, tasks: [task('todo')], ...listing };
  const { steps, ...rest } = decideByState(status, request) ?? decideByPlan(status, plan, request);
  return { steps: steps.map((args) => args.join(' ')), ...rest };
}

test('a new run is of the plan that was listed, with the settings', () => {
  const values = { provider: 'codex', iterations: '5', maxCost: '2', promptFile: 'p.md', noReview: true };

  expect(decide({}).steps).toEqual(['run --detach --all -- /p/plan.md']);
  expect(decide(ended('stopped', 'iteration_limit'), { values, branch: 'work' }).steps).toEqual([
    'run --detach --iterations=5 --provider=codex --max-cost=2 --prompt-file=p.md --no-review --branch=work -- /p/plan.md',
  ]);
});

test("the command's own choices win, and the chat gets one agent", () => {
  const values = { provider: 'codex', iterations: '5', parallel: '4', candidates: '3' };

  expect(decide({}, { values, overrides: { provider: 'ide', iterations: '1' } }).steps).toEqual([
    'run --detach --iterations=1 --provider=ide --parallel=1 --candidates=1 -- /p/plan.md',
  ]);
});

test('an open run is joined without a plan or an agent, and a paused run is also resumed', () => {
  const values = { plan: 'other.md', model: 'other' };

  expect(decide({ state: 'running' }, { values })).toMatchObject({
    steps: ['run --detach --all'],
    message: expect.stringContaining('already in progress'),
  });
  expect(decide({ state: 'paused' }, { overrides: { iterations: '1' } }).steps).toEqual([
    'run --detach --iterations=1',
    'resume',
  ]);
});

test.each([
  ['a finished plan', ended('done', 'done'), { tasks: [task('done'), task('skipped')] }, 'addTask'],
  ['blocked tasks', {}, { tasks: [task('blocked'), task('todo', ['T1'])] }, 'openPlan'],
  ['a gate', { ...PIPELINE, ...ended('needs_you', 'approval') }, {}, 'approve'],
  ['a run that is stopping', { state: 'stopping' }, {}, 'resume'],
  ['another agent', { state: 'paused', provider: 'claude' }, { overrides: { provider: 'ide' } }, 'stop'],
  ["one iteration of a pipeline's plan", PIPELINE, { file: null, overrides: { iterations: '1' } }, 'resume'],
])('nothing is started for %s, and the next step is offered', (_, status, listing, button) => {
  const { steps, buttons } = decide(status, listing);

  expect([steps, buttons[0]]).toEqual([[], button]);
});

test("a pipeline's plan is continued by the pipeline, unless its work has been merged", () => {
  expect(decide({ ...PIPELINE, ...ended('stopped', 'stopped') }).steps).toEqual(['resume']);
  expect(decide(PIPELINE, { file: null, overrides: { parallel: '2' } }).steps).toEqual([
    'resume --parallel=2',
  ]);
  expect(decide(PIPELINE).steps).toEqual(['run --detach --all -- /p/plan.md']);
});

test('a run that failed after its last task is run again', () => {
  expect(decide(ended('failed', 'red'), { tasks: [task('done')] }).steps).toHaveLength(1);
});

test('the plan setting is passed on only while the Tasks list shows that plan', () => {
  const statuses = [
    {},
    ended('done', 'done'),
    { state: 'paused' },
    { ...PIPELINE, ...ended('done', 'done') },
  ];

  expect(statuses.map((more) => shownPlan(statusWith(more), { plan: 'a.md' }))).toEqual([
    'a.md',
    'a.md',
    undefined,
    undefined,
  ]);
});

test('each kind of command gets only the settings that it takes', () => {
  const values = { model: 'm', parallel: '2', noReview: true, mode: 'fast', progressFile: 'log.txt' };

  expect(['agent', 'review', undefined].map((kind) => settingFlags(kind, values))).toEqual([
    ['--model=m'],
    ['--no-review'],
    [],
  ]);
  expect([settingVariables(values), settingVariables({ mode: 'planning' }), settingVariables({})]).toEqual([
    { RALPH_PLAN_FIRST: 'false', RALPH_PROGRESS_FILE: 'log.txt' },
    { RALPH_PLAN_FIRST: 'true' },
    {},
  ]);
});
