import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { install } from '../../scripts/install.js';
import { findProgram } from '../../workspace/process/programs.ts';
import { scratchFolder } from '../support/scratch.ts';
import { runCheck, writeFiles } from '../support/test-results.ts';
import { openProject } from './support.ts';

const TOOLS = join(import.meta.dirname, 'javascript-tools');
const installed = (path) => join(TOOLS, 'node_modules', path);
const PNPM = { pnpm: installed('pnpm/bin/pnpm.cjs') };
const YARN = { yarn: installed('yarn/bin/yarn.js') };
const BERRY = { yarn: installed('@yarnpkg/cli-dist/bin/yarn.js') };
const BUN = { bun: installed('.bin/bun') };

beforeAll(() => install(TOOLS));

/** A PATH with the system's programs and Node, on which the only package managers are npm and `programs`. */
function pathWith(programs) {
  const bin = join(scratchFolder(), 'bin');
  mkdirSync(bin);
  const system =
    'sh bash env git bwrap sandbox-exec npm npx cat cp mkdir rm sed dirname basename uname ps ls grep'.split(
      ' ',
    );
  const links = { ...Object.fromEntries(system.map((name) => [name, findProgram(name)])), ...programs };
  for (const [name, target] of Object.entries({ node: process.execPath, ...links }))
    if (target) symlinkSync(target, join(bin, name));
  return { PATH: bin };
}

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const testOf = (name, module) =>
  `require('node:test')('${name}', () => require('node:assert').equal(require('${module}'), 1));\n`;

/** The root has no scripts. `app` comes first in the listing, but is built from the build of `lib`. */
function workspace(range, root = {}, files = {}) {
  const member = (name, more) =>
    json({
      name,
      version: '1.0.0',
      main: 'dist.js',
      scripts: { build: 'node build.js', test: 'node --test own.test.js' },
      ...more,
    });
  const build = (module) =>
    `require('fs').writeFileSync('dist.js', 'module.exports = ' + require('${module}'));`;
  return {
    '.gitignore': 'dist.js\n',
    'package.json': json({ name: 'root', private: true, workspaces: ['packages/*'], ...root }),
    'packages/app/package.json': member('app', { dependencies: { lib: range } }),
    'packages/app/build.js': build('lib'),
    'packages/app/own.test.js': testOf('app', './dist.js'),
    'packages/lib/package.json': member('lib'),
    'packages/lib/source.js': 'module.exports = 1;',
    'packages/lib/build.js': build('./source.js'),
    'packages/lib/own.test.js': testOf('lib', './dist.js'),
    'packages/notes/package.json': json({ name: 'notes', version: '1.0.0' }),
    ...files,
  };
}
const PASSED = ['app', 'lib'].map((name) => `passed: packages/${name}/own.test.js > ${name}`);
const PNPM_WORKSPACE = { 'pnpm-workspace.yaml': 'packages:\n  - packages/*\n' };
const committed = (command, lockfile) => `${command} && git add ${lockfile} && git commit -qnm lock`;

test.each([
  ['npm', {}, workspace('*'), committed('npm install', 'package-lock.json')],
  ['pnpm', PNPM, workspace('workspace:*', {}, PNPM_WORKSPACE), committed('pnpm install', 'pnpm-lock.yaml')],
  ['Yarn 1', YARN, workspace('*'), committed('yarn install', 'yarn.lock')],
  [
    "Yarn 4 with Plug'n'Play, started by Yarn 1 through yarnPath",
    YARN,
    workspace(
      'workspace:*',
      { packageManager: 'yarn@4.19.0' },
      { '.yarnrc.yml': `yarnPath: ${BERRY.yarn}\n` },
    ),
    committed('yarn install', 'yarn.lock'),
  ],
  ['Bun', BUN, workspace('workspace:*'), committed('bun install', 'bun.lock')],
])('a workspace of %s is built, and all its tests are seen', async (_, programs, files, prepare) => {
  const project = await openProject(files, { env: pathWith(programs), prepare });

  expect(await project.test()).toMatchObject({ exitCode: 0, tests: PASSED, rewrites: [] });
});

test.each([
  ['pnpm', PNPM, workspace('workspace:*', {}, PNPM_WORKSPACE), 'pnpm run test'],
  [
    'Yarn 4',
    BERRY,
    workspace('workspace:*', {}, { '.yarnrc.yml': 'nodeLinker: node-modules\n' }),
    'yarn run test',
  ],
])(
  'in a package of a %s workspace without a lockfile, its dependency is built and no file lands',
  async (_, programs, files, command) => {
    const project = await openProject(files, { env: pathWith(programs), folder: 'packages/app' });

    expect(await project.test()).toMatchObject({ exitCode: 0, tests: [PASSED[0]] });
    expect(await project.build(command)).toMatchObject({ changed: [] });
  },
);

test.each([
  ['npm', {}, workspace('*'), committed('npm install', 'package-lock.json'), false],
  ['Yarn 1', YARN, workspace('*'), committed('yarn install', 'yarn.lock'), false],
  ['Yarn 4', BERRY, workspace('workspace:*', {}, { '.yarnrc.yml': 'nodeLinker: node-modules\n' }), '', false],
  ['Bun', BUN, workspace('workspace:*'), committed('bun install', 'bun.lock'), false],
  ['npm with an install script', {}, workspace('*', { scripts: { postinstall: 'node -e 0' } }), '', true],
])('with %s, a builder gets a working install', async (_, programs, files, prepare, ranSetup) => {
  const project = await openProject(files, { env: pathWith(programs), prepare });
  await project.test();
  await project.shareInstalls();

  expect(await project.build(`cd packages/app && node -p "require.resolve('lib/source.js')"`)).toMatchObject({
    output: expect.stringContaining(join(project.buildWorktree, 'packages/lib/source.js')),
    changed: [],
    ranSetup,
  });
});

test("a change to one package's dependencies needs a new lockfile, and husky leaves the user's repository alone", async () => {
  const root = { scripts: { prepare: 'husky' }, devDependencies: { husky: 'file:husky' } };
  const project = await openProject(workspace('workspace:*', root, PNPM_WORKSPACE), {
    env: pathWith(PNPM),
    prepare: committed(
      `cp -R '${installed('husky')}' . && pnpm install --lockfile-only --ignore-scripts`,
      'husky pnpm-lock.yaml',
    ),
  });
  const settings = () => readFileSync(join(project.checkout, '.git/config'), 'utf8');

  expect(
    await project.build('ls .husky/_/pre-commit && pnpm store path | grep caches/pnpm/store'),
  ).toMatchObject({
    exitCode: 0,
    changed: [],
  });
  expect(settings()).not.toMatch(/hooksPath/i);
  const notes = json({ name: 'notes', version: '1.0.0', dependencies: { lib: 'workspace:*' } });
  writeFiles(project.checkout, { 'packages/notes/package.json': notes });
  project.sh('git commit -qnam change');
  await expect(project.build('true')).rejects.toThrow('OUTDATED_LOCKFILE');
});

test('Corepack provides a pinned pnpm that is not installed, also to the scripts that call it', async () => {
  const files = workspace(
    'workspace:*',
    { packageManager: 'pnpm@10.34.11', scripts: { test: 'pnpm -r test' } },
    PNPM_WORKSPACE,
  );
  await expect(openProject(files, { env: pathWith({}) })).rejects.toMatchObject({
    message: 'This project needs pnpm, which is not installed or not on PATH.',
    next: 'Run `npm install --global pnpm@10.34.11`.',
  });

  // The user's Corepack has downloaded this version before.
  const download = '.cache/node/corepack/v1/pnpm/10.34.11';
  const bin = { pnpm: './bin/pnpm.cjs' };
  const project = await openProject(files, {
    env: pathWith({ corepack: installed('corepack/dist/corepack.js') }),
    home: {
      [`${download}/.corepack`]: json({
        locator: { name: 'pnpm', reference: '10.34.11' },
        bin,
        hash: 'sha512.0',
      }),
    },
    prepare: `cp -R '${installed('pnpm')}/.' ~/${download}`,
  });
  expect(await project.test()).toMatchObject({ exitCode: 0, tests: PASSED });
});

const BUN_TESTS = `import { describe, expect, test } from 'bun:test';
describe('sum', () => {
  test('adds [1]', () => void console.log('a line'));
  test('carries', () => expect(1).toBe(2));
  test.skip('later', () => {});
  test.todo('one day');
});
// Bun repeats the tests that did not pass if more than twenty did.
for (let n = 0; n < 21; n++) test('many', () => {});
`;

test.each([
  ['bun test', {}],
  ['bun test', { FORCE_COLOR: '1' }],
  ['bun test', { CLAUDECODE: '1', GITHUB_ACTIONS: 'true' }],
  ["bun run --filter '*' test", {}],
])("each test's result is read from `%s` with %o", async (command, variables) => {
  const root = scratchFolder({
    'package.json': json({ workspaces: ['lib'] }),
    'lib/package.json': json({ name: 'lib', scripts: { test: 'bun test' } }),
    'lib/sum.test.ts': BUN_TESTS,
    'lib/broken.test.ts': "import './missing.ts';",
  });
  const { tests, errors } = await runCheck(root, `cd ${command === 'bun test' ? 'lib' : '.'}; ${command}`, {
    variables: { ...pathWith(BUN), ...variables },
  });

  expect(errors).toEqual(['broken.test.ts']);
  expect(tests).toEqual([
    ...Array(21).fill('passed: sum.test.ts > many'),
    'passed: sum.test.ts > sum > adds [1]',
    'failed: sum.test.ts > sum > carries',
    'skipped: sum.test.ts > sum > later',
    'skipped: sum.test.ts > sum > one day',
  ]);
});

test('`bun test` has no results if it prints only the failures', async () => {
  const root = scratchFolder({ 'sum.test.ts': BUN_TESTS });

  expect(await runCheck(root, 'bun test --only-failures', { variables: pathWith(BUN) })).toMatchObject({
    exitCode: 1,
    tests: [],
  });
});
