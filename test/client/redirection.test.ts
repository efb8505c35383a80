import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { requireRedirectable } from '../../client/api/preflight/redirection.ts';
import { filesAt } from '../../workspace/git/project-files.ts';
import { scratchRepository } from '../support/repository.ts';

afterEach(() => vi.unstubAllEnvs());

const SITE = '.venv/lib/python3.12/site-packages';
const EDITABLE = { 'src/calc/__init__.py': '', [`${SITE}/calc.pth`]: 'ROOT/src\n' };

/** ROOT stands for the checkout's path. */
async function preflight(files, check = 'true', env = {}) {
  const { dir, sh, git } = scratchRepository({ '.gitignore': '.venv\n*.so\nlocal*\n' });
  const filled = (text) => text.replaceAll('ROOT', dir);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), filled(text));
  }
  sh('git add -A; git commit -q --allow-empty -m more');
  for (const [name, value] of Object.entries({ PATH: `ROOT/.venv/bin:${process.env.PATH}`, ...env }))
    vi.stubEnv(name, filled(value));
  const project = {
    root: dir,
    dir,
    plan: { tasks: [{ status: 'todo', verify: filled(check) }] },
    settings: { defaults: {} },
  };
  return requireRedirectable(project, await filesAt(git, 'HEAD'), { checks: [] });
}

test.each([
  ['package.json:2 names', { 'package.json': '{"dependencies": {\n"a": "file:ROOT/a"}}' }],
  ['go.work:2 names', { 'go.work': 'use (\n\tROOT/a\n)' }],
  ['Cargo.toml:1 names', { 'Cargo.toml': 'a = { path = "ROOT/a" }' }],
  ['GOWORK names', { 'local.work': 'use .\n' }, 'true', { GOWORK: 'ROOT/local.work' }],
  ['from Makefile', { Makefile: 'TOP = ROOT\ntest:\n\tcd $(TOP) && ./run' }, 'make test'],
  ['from package.json', { 'package.json': '{"scripts": {"test": "node ROOT/t.js"}}' }, 'npm test'],
  ['is not committed', { 'local.sh': 'cd "$(dirname "$0")"; make' }, 'sh ROOT/local.sh'],
  ['which links to', { 'a/package.json': '{"name": "a"}' }, 'npm link a && npm test'],
  ['calc.pth', EDITABLE, 'python -I -m pytest'],
  [
    'calc.pth',
    { ...EDITABLE, Makefile: 'test:\n\tPYTHONPATH=tests ROOT/.venv/bin/python -m pytest' },
    'make test',
  ],
  [
    'meson-python',
    {
      'a.py': '',
      [`${SITE}/_calc_editable_loader.py`]: '',
      [`${SITE}/calc-1.dist-info/direct_url.json`]: '{"url": "file://ROOT", "dir_info": {"editable": true}}',
    },
  ],
])('refuses with "%s"', async (cause, files, check?, env?) => {
  await expect(preflight(files, check, env)).rejects.toThrow(cause);
});

test.each([
  ['a check that names the checkout itself', {}, 'cd ROOT && make'],
  ['a relative dependency', { 'package.json': '{"dependencies": {"a": "file:./a"}}' }, 'npm test'],
  ['a target that no check runs', { Makefile: 'test:\n\t./run\nship:\n\trsync ROOT host:' }, 'make test'],
  [
    "the virtualenv's own path",
    { ...EDITABLE, Makefile: 'test:\n\tROOT/.venv/bin/python -m pytest' },
    'make test',
  ],
  [
    'a PYTHONPATH of its own',
    { ...EDITABLE, Makefile: 'test:\n\tPYTHONPATH=tests python -m pytest' },
    'make test',
  ],
  ['isolated Python without an install', { 'a.py': '' }, 'python -I -m pytest'],
  ["a link to another project's package", {}, 'npm link other'],
])('accepts %s', async (_, files, check) => {
  expect(await preflight(files, check)).toEqual([]);
});

test('warns of a compiled module that worktrees do not have', async () => {
  expect(await preflight({ ...EDITABLE, 'src/calc/fast.so': '' })).toEqual([
    expect.stringContaining('src/calc/fast.so'),
  ]);
});
