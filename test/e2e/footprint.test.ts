// Where ralph works, and what it leaves on the user's machine.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SANDBOX_TOOL } from '../support/confined.ts';
import { APPROVE, ownSandbox, plan, reviewsWith, runAll } from '../support/e2e.ts';
import { ROOT } from '../support/sandbox.js';

test('nothing runs under a dot-folder, and `clean` frees the worktrees and the caches', async () => {
  const sandbox = ownSandbox();
  const { HOME } = sandbox.env;
  delete sandbox.env.RALPH_HOME;
  const note = (role) => `echo ${role} $(pwd -P) $(ls ../..) >> ${sandbox.dir}/.dotfiles.notes/places`;
  const project = sandbox.project(plan('T1'), { name: '.dotfiles' });
  project.write({ '.git/hooks/pre-commit': `#!/bin/sh\n${note('hook')}\n` });
  reviewsWith(project, `${note('reviewer')}; ${APPROVE}`);
  const env = { RALPH_SETUP: note('setup') };
  const result = await project.ralph(runAll(`${note('agent')}; work`, note('check')), { env });
  expect(result.code, result.output).toBe(0);
  expect((await project.ralph(['evidence', 'verify', '--rerun'])).code).toBe(0);

  const places = project
    .note('places')
    .split('\n')
    .map((line) => line.split(' '));
  expect(new Set(places.map(([role]) => role))).toEqual(
    new Set(['setup', 'agent', 'check', 'reviewer', 'hook']),
  );
  expect(places.at(-1)[1]).toContain('/temporary-');
  for (const [, dir, ...slotsInSight] of places) {
    expect(dir.slice(HOME.length)).toMatch(/^\/ralph-worktrees-[^.]+\/dotfiles$/);
    if (SANDBOX_TOOL && process.platform === 'linux') expect(slotsInSight).toHaveLength(1);
  }

  const cache = join(HOME, '.ralph/caches/go-modules');
  mkdirSync(join(cache, 'module'), { recursive: true });
  writeFileSync(join(cache, 'module/file'), Buffer.alloc(2e6));
  chmodSync(join(cache, 'module'), 0o555);
  symlinkSync(project.notes, join(cache, 'borrowed'));
  expect((await project.ralph(['clean', '--caches', '--dry-run'])).stdout).toContain(
    `Would delete ${cache} (2 MB)`,
  );
  expect((await project.ralph(['clean', '--caches'])).stdout).toMatch(/Freed \d MB of caches/);
  expect([existsSync(cache), project.note('places') !== '']).toEqual([false, true]);
  expect(readdirSync(HOME).filter((name) => !name.startsWith('.'))).toEqual([]);
  expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
});

test("after init and a run, the project's own Prettier passes in the checkout and in a clone", async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project({
    '.prettierrc': '{ "useTabs": true, "singleQuote": true, "proseWrap": "always" }\n',
  });
  const prettier = (cwd) => {
    const program = join(ROOT, 'node_modules/prettier/bin/prettier.cjs');
    const { status, stderr } = spawnSync(process.execPath, [program, '--check', '.'], {
      cwd,
      encoding: 'utf8',
    });
    return [status, stderr];
  };
  await project.ralph(['init']);
  await project.ralph(['task', 'add', `Document __init__ and *args ${'at length '.repeat(8)}`]);
  project.commit('Add a plan');
  const report = `echo '{"progressNote": "It is \\"snake_case\\" * 2", "learning": {"problem": "A stale \\"marker\\"", "fix": "Delete *.marker"}}'`;
  await project.ralph(runAll(`work; [ $n = 1 ] && touch broken || rm broken; ${report}`));
  await project.ralph(['report']);
  project.git('clone', '--quiet', '.', `${project.dir}.clone`);

  expect([project.landed(), project.git('status', '--porcelain')]).toEqual([['T1'], '']);
  expect(project.git('ls-files', '.ralph/learnings')).not.toBe('');
  expect([project.dir, `${project.dir}.clone`].map(prettier)).toEqual([
    [0, ''],
    [0, ''],
  ]);
});
