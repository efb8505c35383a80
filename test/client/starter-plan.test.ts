import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { addTask, seedTasks } from '../../client/api/plan/edit.ts';
import { STARTER_PLAN } from '../../workspace/plan/starter.ts';
import { scratchFolder } from '../support/scratch.ts';

const STARTER = JSON.stringify(STARTER_PLAN, null, 2);

function projectWith(text: string) {
  for (const name of ['HOME', 'RALPH_HOME']) vi.stubEnv(name, scratchFolder());
  const cwd = scratchFolder({ '.ralph/tasks.json': text });
  const tasks = () =>
    JSON.parse(readFileSync(join(cwd, '.ralph/tasks.json'), 'utf8')).tasks.map(
      ({ id, title, status, dependsOn = [] }) => [id, title, status, ...dependsOn].join(' '),
    );
  return { cwd, tasks };
}

test("the first task that is added replaces init's example", async () => {
  const { cwd, tasks } = projectWith(STARTER);

  expect(await addTask({ cwd }, { title: 'First' })).toMatchObject({ id: 'T1', line: 4 });
  await addTask({ cwd }, { title: 'Second' });
  expect(tasks()).toEqual(['T1 First todo', 'T2 Second todo']);
});

test('seeded tasks replace the example, and do not depend on it', async () => {
  const { cwd, tasks } = projectWith(STARTER);
  const drafted = (id: string, dependsOn: string[]) => ({
    ...{ id, title: id, description: '', acceptance: [], quality: [], check: 'true' },
    dependsOn,
  });
  await seedTasks({ cwd }, [drafted('N1', ['T1']), drafted('N2', ['N1', 'T1'])]);

  expect(tasks()).toEqual(['T1 N1 todo', 'T2 N2 todo T1']);
});

test('an example that the user has edited is kept', async () => {
  const { cwd, tasks } = projectWith(STARTER.replace('Say what to build, in one line', 'Mine'));
  await addTask({ cwd }, { title: 'Second' });

  expect(tasks()).toEqual(['T1 Mine blocked', 'T2 Second todo']);
});
