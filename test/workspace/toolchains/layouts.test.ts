import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { uncoveredCiSteps } from '../../../workspace/config/checks/ci-coverage.ts';
import { filesAround, filesIn } from '../../../workspace/git/project-files.ts';
import { detectCheck, detectOtherChecks, detectSetup } from '../../../workspace/toolchains/detect.ts';
import { toolchainPrograms } from '../../../workspace/toolchains/environment.ts';
import { openFolder } from '../../../workspace/toolchains/folder.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

const asText = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, value]) => [
      path,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]),
  );

function folderOfPrograms(names, more = {}) {
  const folder = scratchFolder({ ...Object.fromEntries(names.map((name) => [name, ''])), ...asText(more) });
  for (const name of names) chmodSync(join(folder, name), 0o700);
  return folder;
}

async function detectIn(files, project = '') {
  return {
    setup: (await detectSetup(files, project)).map(({ folder, command }) => `${folder}: ${command}`),
    test: await detectCheck(files, project),
    checks: (await detectOtherChecks(files, project)).map(({ command }) => command),
  };
}

function detect(files, { project = '', programs = ['npm', 'go', 'cargo'] } = {}) {
  vi.stubEnv('PATH', folderOfPrograms(programs));
  onTestFinished(() => void vi.unstubAllEnvs());
  return detectIn(filesIn(scratchFolder(asText(files))), project);
}

const tested = { scripts: { test: 'vitest' } };
const withDependency = { ...tested, devDependencies: { vitest: '3' } };
const ci = (steps) => ({
  '.github/workflows/ci.yml': `on: push\njobs: { main: { steps: ${JSON.stringify(steps)} } }`,
});
const all = (...commands) =>
  `failed=0; ${commands.map((one) => `${one} || failed=1; `).join('')}[ $failed = 0 ]`;

describe('the package manager', () => {
  const two = { 'package.json': tested, 'yarn.lock': '', 'package-lock.json': '' };
  const pinned = (packageManager) => ({ 'package.json': { ...withDependency, packageManager } });

  test.each([
    [
      'Yarn 4 by its lockfile',
      { 'package.json': tested, 'yarn.lock': '__metadata:\n' },
      'yarn install --immutable',
    ],
    [
      'a pin, among two lockfiles',
      { ...two, ...pinned('yarn@1.22.22+sha512.ab') },
      'yarn install --frozen-lockfile',
    ],
    [
      "CI's choice of two lockfiles",
      { ...two, ...ci([{ run: 'npm i -g yarn\nyarn' }]) },
      'yarn install --frozen-lockfile',
    ],
    ['the installed one of two', two, 'npm ci'],
    ['a lockfile rather than a stray pin', { ...pinned('yarn@1.22.22'), 'package-lock.json': '' }, 'npm ci'],
    ['a pin without a lockfile', pinned('yarn@4.1.0'), 'yarn install --no-immutable'],
    [
      'devEngines',
      {
        'package.json': {
          ...withDependency,
          devEngines: { packageManager: { name: 'pnpm', version: '^10' } },
        },
      },
      'pnpm install --no-frozen-lockfile',
    ],
    ['Deno', { 'deno.json': '{}', 'deno.lock': '' }, 'deno install --frozen'],
  ])('%s', async (_, files, command) => {
    expect((await detect(files)).setup).toEqual([`: ${command}`]);
  });

  test('a package that the workspace does not list gets an install of its own', async () => {
    const files = {
      'package.json': { workspaces: ['packages/*', '!packages/old'] },
      'yarn.lock': '',
      'packages/old/package.json': withDependency,
    };

    expect(await detect(files, { project: 'packages/old' })).toMatchObject({
      setup: [': yarn install --frozen-lockfile', 'packages/old: npm install --no-package-lock'],
      test: 'npm test',
    });
  });

  test.each([
    ['Yarn 1 is installed and Yarn 4 is pinned', 'yarn@4.1.0', {}, ['yarn']],
    ['the project brings its own Yarn', 'yarn@4.1.0', { '.yarnrc.yml': 'yarnPath: a.cjs' }, []],
    ['the installed Yarn fits', 'yarn@1.22.19', {}, []],
    ['pnpm is missing', 'pnpm@10.1.0', {}, ['pnpm']],
    ['the pin is not a version', 'pnpm@latest', {}, []],
  ])('Corepack when %s', (_, pin, files, provided) => {
    const yarn = folderOfPrograms(['bin/yarn', 'bin/corepack'], {
      'package.json': { name: 'yarn', version: '1.22.22' },
    });
    const work = scratchFolder(asText({ ...pinned(pin), 'a/package.json': {}, ...files }));

    expect(
      Object.keys(toolchainPrograms({ PATH: join(yarn, 'bin') }, { cwd: join(work, 'a'), work })),
    ).toEqual(provided);
  });
});

test.each([
  [{ test: 'react-scripts test' }, 'npm test'],
  [{ test: 'jest --watchAll=false' }, 'npm test'],
  [{ test: 'jest --watch', 'test:ci': 'jest --ci' }, 'npm run test:ci'],
  [{ test: 'npm run test:watch', 'test:watch': 'jest --watch', 'test:unit': 'jest' }, 'npm run test:unit'],
  [{ test: 'TZ=UTC jest --watchAll --silent' }, 'TZ=UTC npx --no-install jest --silent'],
  [
    { test: 'tsc && mocha -w', pretest: 'x' },
    'npm run pretest && npx --no-install tsc && npx --no-install mocha',
  ],
  [{ test: 'vitest watch' }, 'npx --no-install vitest run'],
  [{ test: 'node --test --watch' }, 'node --test'],
  [{ test: 'ng test' }, 'npx --no-install ng test --watch=false'],
  [{ test: 'tsc & jest --watch' }, null],
])('the scripts %j are tested once', async (scripts, command) => {
  expect((await detect({ 'package.json': { scripts } })).test).toBe(command);
});

describe('a workspace', () => {
  const scripts = { test: 'vitest', lint: 'eslint .', build: 'tsc' };
  const workspace = (root, lib = scripts) => ({
    'package.json': { workspaces: { packages: ['./libs/**'] }, scripts: root },
    'package-lock.json': '',
    'libs/a/package.json': { name: 'a', scripts, dependencies: { b: '*' } },
    'libs/group/b/package.json': { name: 'b', scripts: lib },
  });
  const builds = ['(cd libs/group/b && npm run build)', '(cd libs/a && npm run build)'];

  test("without scripts in its root runs its packages' scripts, and builds in order", async () => {
    expect(await detect(workspace({}))).toEqual({
      setup: [': npm ci'],
      test: 'npm run test --workspaces --if-present',
      checks: ['npm run lint --workspaces --if-present', all(...builds)],
    });
  });

  test('leaves out the test script that `npm init` wrote', async () => {
    const files = workspace({}, { test: 'echo "Error: no test specified" && exit 1' });

    expect((await detect(files)).test).toBe('(cd libs/a && npm test)');
  });

  test('with a test script in its root builds only the packages that are tested or imported', async () => {
    const files = {
      ...workspace({ test: 'vitest' }, { build: 'tsc' }),
      'libs/site/package.json': { scripts: { build: 'astro build' } },
    };

    expect(await detect(files)).toMatchObject({ test: 'npm test', checks: [builds.join(' && ')] });
  });

  test('that uses Turborepo keeps to the scripts in its root', async () => {
    expect((await detect(workspace({ test: 'turbo run test', build: 'turbo run build' }))).checks).toEqual([
      'npm run build',
    ]);
  });

  test("is installed again when a package's dependencies change, but not its other scripts", async () => {
    const fingerprint = async (more) =>
      (await detectSetup(filesIn(scratchFolder(asText({ ...workspace({}), ...more }))), ''))[0].fingerprint;
    const before = await fingerprint({});

    expect(await fingerprint({ 'libs/group/b/package.json': { name: 'b', scripts: { x: 'y' } } })).toBe(
      before,
    );
    expect(
      await fingerprint({ 'libs/group/b/package.json': { name: 'b', dependencies: { c: '1' } } }),
    ).not.toBe(before);
    expect(await fingerprint({ 'libs/c/package.json': { name: 'c' } })).not.toBe(before);
  });

  test("is the same in a commit's short listing", async () => {
    const { git, dir } = scratchRepository(asText({ ...workspace({}), 'server/go.mod': '' }));

    for (const project of ['', 'libs/a'])
      expect(await detectIn(await filesAround(git, 'HEAD', project), project)).toEqual(
        await detectIn(filesIn(dir), project),
      );
  });
});

describe('Go, Rust and repositories with several parts', () => {
  const module = { 'go.mod': 'module a\nrequire b v1.0.0', 'go.sum': '' };
  const web = { 'web/package.json': tested, 'web/package-lock.json': '' };
  const CARGO = 'cargo test --no-fail-fast';

  test.each([
    ['vendored modules', { ...module, 'vendor/modules.txt': '' }, [], 'go test ./...'],
    [
      'an ignored go.sum',
      { 'go.mod': module['go.mod'], '.gitignore': 'go.sum\n' },
      [': go mod download all'],
      'go test ./...',
    ],
    [
      'a Go workspace',
      { 'go.work': 'use (\n ./a // first\n ./b\n)', 'a/go.mod': '', 'b/go.mod': '' },
      [': go mod download'],
      "go test $(go list -m -f '{{.Path}}/...')",
    ],
    [
      'nested modules, but not examples',
      { 'go.mod': '', 'otel/go.mod': '', 'examples/go.mod': '', 'editor/package.json': withDependency },
      [],
      all('go test ./...', '(cd otel && go test ./...)'),
    ],
    [
      'a Cargo workspace whose root is a package',
      { 'Cargo.toml': '[package]\n[workspace]\nmembers = ["api"]', 'api/Cargo.toml': '' },
      [': cargo fetch'],
      'cargo test --workspace --no-fail-fast',
    ],
    [
      'a package.json only for tooling',
      { ...module, 'package.json': { devDependencies: { husky: '9' } }, 'package-lock.json': '' },
      [': npm ci', ': go mod download'],
      'go test ./...',
    ],
    [
      'two ecosystems in the root',
      { 'go.mod': '', 'package.json': tested },
      [],
      all('npm test', 'go test ./...'),
    ],
    [
      'a script that runs the Go tests',
      { 'go.mod': '', 'package.json': { scripts: { test: 'go test -race ./...' } } },
      [],
      'npm test',
    ],
    [
      'a server with a front end',
      { 'go.mod': '', ...web },
      ['web: npm ci'],
      all('go test ./...', '(cd web && npm test)'),
    ],
    [
      'a front end whose tool is missing',
      { 'go.mod': '', 'web/package.json': tested, 'web/bun.lock': '' },
      [],
      'go test ./...',
    ],
    [
      'no manifest in the root',
      { ...web, 'services/billing/Cargo.toml': '', 'docs/package.json': withDependency },
      ['web: npm ci', 'services/billing: cargo fetch'],
      all('(cd web && npm test)', `(cd services/billing && ${CARGO})`),
    ],
    [
      'a Makefile that tests a part',
      { ...web, Makefile: 'test:\n\tcd web && npm test' },
      ['web: npm ci'],
      'make test',
    ],
    [
      'a script that tests a part',
      { ...web, 'package.json': { scripts: { test: 'npm test --prefix=web' } } },
      ['web: npm ci'],
      'npm test',
    ],
  ])('%s', async (_, files, setup, command) => {
    expect(await detect(files)).toMatchObject({ setup, test: command });
  });

  test('the front end is built before the server, in one check', async () => {
    const { checks } = await detect({
      'go.mod': '',
      'web/package.json': { scripts: { build: 'vite build' } },
    });

    expect(checks.at(-1)).toBe(
      all('(cd web && npm run build)', 'go build -buildvcs=false -o /dev/null ./...'),
    );
  });

  test("a part's checks cover CI's steps in its folder, and no others", async () => {
    const steps = ['npm run test', 'npx knip'].map((run) => ({ run, 'working-directory': 'web' }));
    const files = filesIn(
      scratchFolder(asText({ ...web, 'package.json': tested, ...ci([...steps, { run: 'npx eslint .' }]) })),
    );
    const checks = [all('npm test', '(cd web && npm test)'), '(cd web && npx eslint .)'];

    expect(
      (await uncoveredCiSteps(await openFolder(files, ''), checks)).map(({ command }) => command),
    ).toEqual(['cd web && npx knip', 'npx eslint .']);
  });
});
