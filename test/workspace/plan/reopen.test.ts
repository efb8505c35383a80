import { expect, test } from 'vitest';
import { completionMarks } from '../../../domain/plan/graph.ts';
import { applyEdit } from '../../../workspace/plan/edit.ts';
import { read } from '../../support/plans.ts';

const reread = ({ plan, progress }) => read(plan, { progress });
const statuses = (plan) => plan.tasks.map(({ status }) => status);

// Each plan has a parent with two subtasks.
test.each([
  ['a checklist', '- [ ] T1 Parent\n- [ ] T1.1 First\n  - [ ] A step\n- [ ] T1.2 Second\n'],
  ['a numbered checklist', '- [ ] 1. Parent\n  - [ ] 1.1 First\n  - [ ] 1.2 Second\n'],
  ['headings with a log', '## Task 1: Parent\n\n## Task 1.1: First\n\n## Task 1.2: Second\n'],
  [
    'headings with boxes',
    '## Task 1: Parent\n\n## Task 1.1: First\n\n- [ ] Write it\n\n## Task 1.2: Second\n\n- [ ] Test it\n',
  ],
  [
    'headings with status lines',
    ['1: Parent', '1.1: First', '1.2: Second']
      .map((name) => `## Task ${name}\n\n- Status: pending\n`)
      .join('\n'),
  ],
  [
    'JSON',
    JSON.stringify({
      tasks: [{ id: 'P' }, { id: 'A', parentId: 'P' }, { id: 'B', parentId: 'P' }].map((task) => ({
        ...task,
        title: `Do ${task.id}`,
        status: 'todo',
      })),
    }),
  ],
  [
    'YAML',
    'tasks:\n  - id: P\n    title: Parent\n    completed: false\n  - id: A\n    title: First\n    parentId: P\n    completed: false\n  - id: B\n    title: Second\n    parentId: P\n    completed: false\n',
  ],
])('in %s, a done subtask is reopened with its parent, and can be finished again', async (_, text) => {
  const finish = (plan, ids) => reread(plan.mark(completionMarks(plan.graph, ids)));
  const open = await read(text);
  const [, first, second] = open.tasks.map(({ id }) => id);
  const done = await finish(open, [first, second]);
  expect(statuses(done)).toEqual(['done', 'done', 'done']);

  const edit = { taskId: first, reopen: true };
  const reopened = await reread((await applyEdit(done, edit, reread)).documents);
  expect(statuses(reopened)).toEqual(['todo', 'todo', 'done']);
  expect(await applyEdit(reopened, edit, reread)).toBeUndefined();
  expect(statuses(await finish(reopened, [first]))).toEqual(['done', 'done', 'done']);
});
