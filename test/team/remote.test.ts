// What people and git servers do to a run from outside.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, says } from '../support/crew.js';
import { agent, CHECK, calls, PRELUDE, plan, runAll, until } from '../support/e2e.ts';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();
const hook = (path, script) => writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });

test('a push to the branch costs no attempt, hooks see the work, and a merged branch is not done again', async () => {
  const project = team.project({
    ...plan('T1', 'T2'),
    '.ralph.toml': `[hooks]\ntask_done = 'ls *.txt > "$NOTES/hook"; cat .ralph/latest-summary.md >> "$NOTES/hook"'\n`,
  });
  await Promise.all([worker(project), worker(project)]);
  const run = project.start(['run', '--remote', '--max-attempts', '1', ...agent('hold; work')]);
  await project.noted('holding');
  project.write({ 'mine.txt': '' });
  project.commit('Mine');
  project.git('push', '--quiet', 'origin', 'main:ralph/main');
  project.release();
  const result = await run.done;

  expect([result.code, project.landedOn(), calls(project)], result.output).toEqual([2, ['T1'], ['T1']]);
  expect(result.stdout).toContain('`ralph run --all --remote`');
  expect(project.note('hook')).toMatch(/^T1.txt\nmine.txt\n.*1 of 2/s);
  expect((await project.ralph(['report', 'morning.md'])).code).toBe(0);
  expect(project.read('morning.md')).toContain('T1');

  project.git('push', '--quiet', 'origin', ':ralph/main');
  expect((await project.ralph(['resume'])).stderr).toContain('has been deleted');
  expect((await project.ralph(['status'], { env: { RALPH_TEAM_KEY: '' } })).stderr).toContain('--no-remote');
});

test('a remote that refuses pushes is quoted, and waited for', async () => {
  const project = team.project(plan('T1'));
  const gitDir = project.remote('rev-parse', '--absolute-git-dir');
  project.remote('config', 'daemon.receivepack', 'false');
  await expect(worker(project)).rejects.toThrow(/can fetch and push there/);
  project.remote('config', '--unset', 'daemon.receivepack');
  await worker(project);
  hook(project.path('.git/hooks/pre-push'), 'echo lint failed; exit 1');
  expect((await project.ralph([...runAll(), '--remote'])).stderr).toContain('was refused: lint failed');
  rmSync(project.path('.git/hooks/pre-push'));

  const run = project.start([...runAll('hold; work'), '--remote']);
  await project.noted('holding');
  hook(join(gitDir, 'hooks/pre-receive'), 'echo under maintenance; exit 1');
  project.release();
  await until(() => run.stderr.includes('under maintenance'));
  rmSync(join(gitDir, 'hooks/pre-receive'));
  expect([(await run.done).code, calls(project)]).toEqual([0, ['T1']]);
});

test('a worker that lacks the provider leaves the run to one that has it', async () => {
  const project = team.project(plan('T1', 'T2', 'T3'));
  await worker(project, { name: 'bare' });
  const args = ['run', '--all', '--remote', '--parallel', '2', '--provider', 'command', '--verify', CHECK];
  expect((await project.ralph(args)).stderr).toMatch(/On the worker \S+: That provider has no command/);
  await worker(project, { env: { RALPH_AGENT_COMMAND: `${PRELUDE}work` } });
  const result = await project.ralph(args);
  expect([result.code, project.landedOn().length], result.output).toEqual([0, 3]);
});

test("a plan of the user's own that is edited at the gate is not approved as it was", async () => {
  const project = says(team.project({ 'a.py': '' }));
  project.write(plan('T1', 'T2'));
  await worker(project, { slots: 4 });
  const start = ['pipeline', 'start', '--plan', '.ralph/tasks.json', '--remote', ...CREW, '--verify', 'true'];
  expect((await project.ralph([...start, '--approve-push'])).stderr).toContain(
    'no push can wait for approval',
  );
  expect((await project.ralph(start)).code).toBe(1);
  project.write(plan('T1'));
  expect((await project.ralph(['approve'])).stderr).toContain('has been edited since it was submitted');
  expect((await project.ralph(start)).code).toBe(1);
  expect((await project.ralph(['approve'])).code).toBe(0);
  const result = await project.ralph(['attach']);
  expect([result.code, project.landedOn((await project.status()).branch)], result.output).toEqual([
    0,
    ['T1'],
  ]);
});
