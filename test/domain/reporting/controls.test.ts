import { expect, test } from 'vitest';
import { blockersOf } from '../../../domain/reporting/blockers.ts';
import { runControls } from '../../../domain/reporting/controls.ts';
import { STOP_CATEGORIES } from '../../../domain/run/stop-reason.ts';

const TODO = [{ status: 'todo' }];
const after = (reason, more = {}) => ({
  state: STOP_CATEGORIES[reason].phase,
  ending: { reason },
  pipeline: null,
  tasks: TODO,
  ...more,
});

test.each([
  ['stopped', 'resume start', 'resume'],
  ['interrupted', 'resume start', 'resume'],
  ['error', 'resume start', 'resume'],
  ['budget', 'raise_budget start', 'raise_budget'],
  ['iteration_limit', 'start', 'resume'],
  ['provider', 'resume start stop', 'resume stop'],
  ['alarm', 'resume stop', 'resume stop'],
  ['held', 'resume stop', 'resume stop'],
  ['approval', 'stop', 'stop'],
  ['set_aside', 'stop', 'stop'],
  ['done', 'start', 'start'],
])('after %s a run offers "%s", and a pipeline "%s"', (reason, ofRun, ofPipeline) => {
  expect(runControls(after(reason)).join(' ')).toBe(ofRun);
  expect(runControls(after(reason, { pipeline: { id: 'p' } })).join(' ')).toBe(ofPipeline);
});

test('a plan with nothing to do cannot be started, and agents that outlive their worker can be stopped', () => {
  expect(runControls(after('done', { tasks: [{ status: 'done' }] }))).toEqual([]);
  expect(runControls(after('interrupted'), 2)).toEqual(['resume', 'stop_now']);
});

test('a task is blocked by its open dependencies, its open subtasks or an earlier stage', () => {
  const task = (id, status, edges = {}) => ({
    id,
    status,
    edges: { dependsOn: [], parentId: null, stage: 1, ...edges },
  });
  const blockers = blockersOf([
    task('done', 'done'),
    task('stuck', 'dead_letter'),
    task('free', 'todo', { dependsOn: ['done'] }),
    task('behind', 'todo', { dependsOn: ['done', 'stuck'] }),
    task('parent', 'todo'),
    task('part', 'running', { parentId: 'parent' }),
    task('later', 'todo', { stage: 2 }),
  ]);

  expect(Object.fromEntries(blockers)).toEqual({
    behind: { taskIds: ['stuck'], stage: null },
    parent: { taskIds: ['part'], stage: null },
    later: { taskIds: [], stage: 1 },
  });
});
