import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildGraph, completionMarks } from '../../../domain/plan/graph.ts';
import { newTask } from '../../../domain/plan/task.ts';
import { plannedOrder, readyTasks } from '../../../domain/scheduling/ready-tasks.ts';
import { scheduleSnapshot } from '../../../domain/scheduling/schedule-snapshot.ts';

const task = (id, fields = {}) => newTask({ id, title: id, line: 1, ...fields });
const NO_PROGRESS = { setAside: new Set(), begun: new Set() };

const graphs = fc
  .array(
    fc.record({
      priority: fc.nat(3),
      started: fc.boolean(),
      stage: fc.option(fc.integer({ min: 1, max: 3 })),
      after: fc.array(fc.nat(), { maxLength: 3 }),
      status: fc.constantFrom('todo', 'todo', 'todo', 'done', 'blocked', 'skipped'),
    }),
    { maxLength: 25 },
  )
  .map((specs) =>
    specs.map(({ after, ...fields }, index) =>
      task(`T${index}`, { ...fields, dependsOn: index ? after.map((n) => `T${n % index}`) : [] }),
    ),
  )
  .chain((tasks) => fc.shuffledSubarray(tasks, { minLength: tasks.length }));

test('the order that a dry run shows is the one that the loop takes, and respects every dependency', () => {
  const holds = (given) => {
    const tasks = given.map((one) => ({ ...one }));
    const graph = buildGraph(tasks);
    const planned = plannedOrder(graph).map(({ id }) => id);
    const taken = [];
    for (let [next] = readyTasks(graph, NO_PROGRESS); next; [next] = readyTasks(graph, NO_PROGRESS)) {
      for (const id of next.dependsOn) expect(['done', 'skipped']).toContain(graph.byId.get(id).status);
      next.status = 'done';
      taken.push(next.id);
    }
    expect(taken).toEqual(planned);
  };
  fc.assert(fc.property(graphs, holds), { seed: 1, numRuns: 300 });
});

test('a chain of thousands is no deeper a problem than a short one', () => {
  const chain = Array.from({ length: 15_000 }, (_, index) =>
    task(`T${index}`, { dependsOn: [`T${index + 1}`] }),
  );

  expect(plannedOrder(buildGraph([...chain, task('T15000')]))).toHaveLength(15_001);
  expect(buildGraph([...chain, task('T15000', { dependsOn: ['T0'] })]).problems[0].message).toMatch(
    /^dependencies form a cycle: T0 → T1 .* … → T0$/,
  );
});

test('a parent that its own child needs first is ordinary work', () => {
  const graph = buildGraph([
    task('P'),
    task('X', { dependsOn: ['P'] }),
    task('P.1', { parentId: 'P', dependsOn: ['X'] }),
  ]);

  expect(graph.problems).toEqual([]);
  expect(plannedOrder(graph).map(({ id }) => id)).toEqual(['P', 'X', 'P.1']);
});

test('finishing the last child finishes each ancestor that has no check of its own', () => {
  const graph = buildGraph([
    task('A', { verify: 'true' }),
    task('B', { parentId: 'A' }),
    task('C', { parentId: 'B' }),
    task('D', { parentId: 'C' }),
  ]);

  expect(completionMarks(graph, ['D']).map(({ taskId }) => taskId)).toEqual(['D', 'C', 'B']);
});

const starting = (tasks, { busy = [], tracked = [], freeSlots = 9 } = {}) =>
  scheduleSnapshot(buildGraph(tasks), { busy, tracked, freeSlots, parallel: 9 }, () => '').ready.map(
    ({ task }) => task.id,
  );

test('of several agents, the first gets the longest remaining path', () => {
  const tasks = [task('A'), task('B'), task('C', { dependsOn: ['B'] }), task('D', { points: 3 })];
  expect(starting(tasks, { freeSlots: 2 })).toEqual(['B', 'D']);
});

test('where a plan marks tasks as parallel, the others work alone and are not overtaken', () => {
  const [a, b, c, d] = ['A', 'B', 'C', 'D'].map((id) => task(id, { parallel: id !== 'C' }));
  expect(starting([a, b, c, d])).toEqual(['A', 'B']);
  expect(starting([b, c, d], { busy: ['B'] })).toEqual([]);
  expect(starting([c, d])).toEqual(['C']);
  expect(starting([c, d], { busy: ['C'] })).toEqual([]);
});

test.each([
  [{ files: ['./src/a.ts'] }, false],
  [{ files: ['src/'] }, false],
  [{ context: ['src/a.ts'] }, false],
  [{ title: 'Add a model in src/a.ts.' }, false],
  [{ description: '**Files:**\n- Modify: `src/a.ts:10-20`' }, false],
  [{ files: ['src/a.tsx'] }, true],
  [{ context: ['docs/design.md'] }, true],
  [{ description: 'Do as in src/a.ts.' }, true],
])('%j may work beside a task on src/a.ts: %s', (fields, beside) => {
  const first = task('A', { files: ['src/a.ts'], context: ['docs/design.md'] });
  expect(starting([first, task('B', fields)], { busy: ['A'] })).toEqual(beside ? ['B'] : []);
});
