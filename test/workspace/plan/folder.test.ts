import { join } from 'node:path';
import { expect, test } from 'vitest';
import { classifyFiles } from '../../../client/api/preflight/repository.ts';
import { readDocument } from '../../../workspace/plan/files/documents.ts';
import { readFolderAt } from '../../../workspace/plan/files/folder.ts';
import { findPlan, namedPlan } from '../../../workspace/plan/files/locate.ts';
import { openPlanFile } from '../../../workspace/plan/files/open.ts';
import { STARTER_PLAN } from '../../../workspace/plan/starter.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

const TASK = '---\nid: task-1\ntitle: a\nstatus: Offen\n---\n';
const ISSUE = '{"id":"k-1","title":"a","status":"open"}\n';
const TAGS = '{"master":{"tasks":[{"id":1,"title":"m"}]},"ui":{"tasks":[{"id":1,"title":"a"}]}}';

test.each([
  ['.beads/issues.jsonl', { '.beads/issues.jsonl': ISSUE }],
  [
    '.taskmaster/tasks/tasks.json',
    { '.taskmaster/tasks/tasks.json': TAGS, '.taskmaster/state.json': '{"currentTag":"ui"}' },
  ],
  [
    '.backlog/tasks',
    { '.backlog/tasks/task-1 - a.md': TASK, '.backlog/config.yml': 'statuses:\n  - Offen\n  - "Fertig"\n' },
  ],
  [
    'work/todo/tasks',
    {
      'work/todo/tasks/task-1 - a.md': TASK,
      'backlog.config.yml':
        'project_name: x\nbacklog_directory: "work/todo"\nstatuses: ["Offen", "Fertig"]\n',
    },
  ],
])("%s is found, and read with its tool's settings", async (path, files) => {
  const dir = scratchFolder(files);
  const found = await findPlan(dir, dir);

  expect(found).toBe(join(dir, path));
  expect((await openPlanFile(found, dir)).plan.tasks).toMatchObject([{ title: 'a', status: 'todo' }]);
});

test("a project with several tools' plans must name one", async () => {
  const dir = scratchFolder({ '.beads/issues.jsonl': ISSUE, 'backlog/tasks/task-1 - a.md': TASK });

  await expect(findPlan(dir, dir)).rejects.toThrow('several plans:\n  .beads/issues.jsonl\n  backlog/tasks');
  expect(namedPlan('backlog', dir)).toBe(join(dir, 'backlog/tasks'));
});

test("a plan that is written after `ralph init` is chosen, unless init's example was edited", async () => {
  const example = JSON.stringify(STARTER_PLAN);
  const planIn = (files) => {
    const dir = scratchFolder(files);
    return findPlan(dir, dir);
  };
  const own = { 'PLAN.md': '- [ ] A task\n' };

  expect(await planIn({ '.ralph/tasks.json': example })).toMatch(/tasks\.json$/);
  expect(await planIn({ '.ralph/tasks.json': example, ...own })).toMatch(/PLAN\.md$/);
  await expect(planIn({ '.ralph/tasks.json': example.replace('Say', 'Know'), ...own })).rejects.toThrow(
    'several plans',
  );
});

test('a folder in a commit reads the same as its checkout, with converted line endings', async () => {
  const { dir, git, sh } = scratchRepository({
    '.gitattributes': '*.md text eol=crlf\n',
    'tasks/é "1".md': '\uFEFFa\r\nb\r\n',
    'tasks/2.md': '',
    'tasks/3.md': 'no line break',
    'tasks/sub/4.md': 'x',
    'tasks/image.png': 'x',
  });

  expect(await readFolderAt(git, sh('git rev-parse HEAD'), 'tasks')).toBe(readDocument(join(dir, 'tasks')));
});

test('git must ignore all of the files in a folder, or none', async () => {
  const { dir, git, sh } = scratchRepository();
  const paths = { plan: join(dir, 'tasks'), progress: join(dir, 'log.md'), objective: null, ownLog: false };
  sh('mkdir tasks; touch tasks/1.md tasks/2.md');
  expect((await classifyFiles(git, paths)).plan).toEqual({ path: 'tasks', tracked: true, folder: true });
  sh('echo "tasks/*" > .gitignore');
  expect((await classifyFiles(git, paths)).plan.tracked).toBe(false);
  sh('echo 2.md > .gitignore');
  await expect(classifyFiles(git, paths)).rejects.toThrow('git ignores tasks/2.md, but not all');
});
