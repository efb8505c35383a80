import { expect, test } from 'vitest';
import { replayPlan } from '../../activities/plan/sync/replay-plan.ts';
import { completionMarks } from '../../domain/plan/graph.ts';
import { logCompletion } from '../../workspace/plan/progress.ts';
import { read } from '../support/plans.ts';

const parse = ({ plan, progress }) => read(plan, { progress });
const statusesOf = ({ tasks }) => tasks.map(({ status }) => status);

/** The plan after the task at this index has landed. */
function land(plan, index) {
  const task = plan.tasks[index];
  const marked = plan.mark(completionMarks(plan.graph, [task.id]));
  return parse({
    ...marked,
    progress: logCompletion(marked.progress, plan.statusInLog ? [] : [task], undefined),
  });
}

test.each([
  ['a checklist', '- [ ] First\n- [ ] Second\n'],
  ['sections', '## Task 1: First\n\nOne.\n\n## Task 2: Second\n\nTwo.\n'],
  ['YAML', 'tasks:\n  - {id: A, title: First, status: todo}\n  - {id: B, title: Second, status: todo}\n'],
])('in %s, a dropped task is open again and leaves the log', async (_, text) => {
  const onto = await read(text);
  const parent = await land(onto, 0);
  const commit = await land(parent, 1);
  const documents = await replayPlan({ parent, commit, onto }, [onto.tasks[1].id], null, parse);

  expect(statusesOf(await parse(documents))).toEqual(['todo', 'done']);
  expect(documents.progress).toContain('Second');
  expect(documents.progress).not.toContain('First');
});

test('a parent task stays open when one of its parts was dropped', async () => {
  const onto = await read('- [ ] 1. Parent\n  - [ ] 1.1 First\n  - [ ] 1.2 Second\n');
  const parent = await land(onto, 1);
  const commit = await land(parent, 2);
  const documents = await replayPlan({ parent, commit, onto }, [onto.tasks[2].id], null, parse);

  expect(statusesOf(commit)).toEqual(['done', 'done', 'done']);
  expect(documents.plan).toBe('- [ ] 1. Parent\n  - [ ] 1.1 First\n  - [x] 1.2 Second\n');
});

test('an edit of the plan is kept, without the status of the dropped task', async () => {
  const [onto, parent, commit] = await Promise.all(
    ['- [ ] First\n', '- [x] First\n', '- [x] First\n- [ ] Added\n'].map((text) => read(text)),
  );
  expect((await replayPlan({ parent, commit, onto }, [], null, parse)).plan).toBe(
    '- [ ] First\n- [ ] Added\n',
  );
});

test('a task that the user has rewritten is a real conflict', async () => {
  const parent = await read('- [ ] First\n');
  const plans = { parent, commit: await land(parent, 0), onto: await read('- [ ] Something else\n') };
  expect(await replayPlan(plans, [parent.tasks[0].id], null, parse)).toBeNull();
});
