// Plans from public repositories, read in place: `npm run test:plans -- FOLDER`, where FOLDER has an index.json.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openPlanFile } from '../../workspace/plan/files/open.ts';
import { errorsOf, readPlan } from '../../workspace/plan/read.ts';
import { changedLines } from '../support/plans.ts';

const folder = resolve(process.env.PLANS_FOLDER);
const index = JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8'));

describe.each(index)('$file', ({ file, tasks, done, progress }) => {
  const open = () => openPlanFile(join(folder, file), folder, progress && join(folder, progress));

  test('has the right counts', async () => {
    const { plan } = await open();

    expect(errorsOf(plan)).toEqual([]);
    expect([plan.tasks.length, plan.tasks.filter(({ status }) => status === 'done').length]).toEqual([
      tasks,
      done,
    ]);
  });

  test("marking any one task changes only that task's lines", async () => {
    const { plan, paths } = await open();
    for (const [position, task] of plan.tasks.entries()) {
      const status = task.status === 'done' ? 'todo' : 'done';
      const marked = plan.mark([{ taskId: task.id, status }]);
      const again = await readPlan(marked, { name: file, ownLog: paths.ownLog });

      expect(again.tasks.map((one) => [one.id, one.status])).toEqual(
        plan.tasks.map((one) => [one.id, one === task ? status : one.status]),
      );
      const end = plan.tasks[position + 1]?.line ?? Number.POSITIVE_INFINITY;
      expect(
        changedLines(plan.documents.plan, marked.plan).filter((line) => line < task.line || line >= end),
      ).toEqual([]);
      expect(marked.progress?.startsWith(plan.documents.progress ?? '') ?? true).toBe(true);
    }
  });

  test('takes a new task, and a skip', async () => {
    const { plan, paths } = await open();
    const reread = (documents) => readPlan(documents, { name: file, ownLog: paths.ownLog });
    const added = await reread(
      plan.add({ title: 'Polish: the "last" bit', notes: 'Gently.', verify: 'npm test -- last' }),
    );
    const fresh = added.tasks.filter(({ id }) => !plan.graph.byId.has(id));
    expect(fresh).toMatchObject([
      { title: 'Polish: the "last" bit', status: 'todo', verify: 'npm test -- last' },
    ]);

    const skipped = await reread(added.mark([{ taskId: fresh[0].id, status: 'skipped' }]));
    expect(skipped.tasks.map(({ status }) => status)).toEqual(
      added.tasks.map((one) => (one === fresh[0] ? 'skipped' : one.status)),
    );
  });
});
