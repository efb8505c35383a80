// The built package. test/install.js installs it with npm.
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileApiExample } from './support/api-example.js';
import { ROOT } from './support/sandbox.js';
import { scratchFolder } from './support/scratch.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const { version } = JSON.parse(read('package.json'));

/** A project with a copy of the package, which has not run yet. */
function install() {
  const project = scratchFolder({});
  const folder = join(project, 'node_modules/ralph');
  mkdirSync(folder, { recursive: true });
  for (const name of ['package.json', 'dist'])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  const userCache = join(project, 'user-cache');
  const node = (...args) =>
    execFileSync(process.execPath, args, {
      cwd: folder,
      env: { XDG_CACHE_HOME: userCache },
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  return { project, folder, userCache, node };
}

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

/** Prints `false` if V8 accepts the cached bytecode of the CLI's chunk, and nothing if there is none. */
const IS_REJECTED = `
  const chunk = fs.readdirSync('dist').find((name) => /^ralph-.*js$/.test(name));
  require('./dist/load-chunk.cjs').compileChunk(chunk).cachedDataRejected ?? ''`;

const LOADS_NATIVE_CODE =
  "new worker_threads.Worker('./dist/workflow-worker-thread.js').on('online', function () { this.postMessage({ input: {} }) }).once('message', () => process.exit())";

test('the first command stores bytecode that V8 accepts, and damaged bytecode is replaced', () => {
  const { folder, node } = install();
  expect(node('dist/ralph.js', '--version')).toBe(version);
  expect(node('--print', IS_REJECTED)).toBe('false');

  for (const file of filesIn(join(folder, '.cache'), '.bin')) writeFileSync(file, 'not bytecode');
  expect(node('dist/ralph.js', '--version')).toBe(version);
  expect(node('--print', IS_REJECTED)).toBe('false');
});

test("a package that cannot be written uses the user's cache, and runs without any", () => {
  const { folder, userCache, node } = install();
  // File modes would not stop root.
  writeFileSync(join(folder, '.cache'), '');
  node('dist/ralph.js', '--version');
  expect(node('--print', IS_REJECTED)).toBe('false');
  node('--eval', LOADS_NATIVE_CODE);
  expect(filesIn(userCache, '.node')).toHaveLength(1);

  const other = install();
  for (const path of [join(other.folder, '.cache'), other.userCache]) writeFileSync(path, '');
  expect(other.node('dist/ralph.js', '--version')).toBe(version);
  expect(() => other.node('--eval', LOADS_NATIVE_CODE)).toThrow(/Cannot store native.*Set XDG_CACHE_HOME/);
});

test("the API's example compiles with only the declared dependencies, and importing it loads no native code", () => {
  const { project, folder, node } = install();
  symlinkSync(join(ROOT, 'node_modules/zod'), join(project, 'node_modules/zod'));
  expect(existsSync(compileApiExample(project))).toBe(true);
  expect(node('--input-type=module', '--eval', "console.log(typeof (await import('ralph')).startRun)")).toBe(
    'function',
  );
  expect(filesIn(join(folder, '.cache'), '.node')).toEqual([]);
});

test('the notices and the lockfile name what is in the bundle, the workflows and the dashboard', () => {
  const notices = read('dist/THIRD-PARTY-LICENSES.txt');
  const { packages } = JSON.parse(read('dist/bundled/package-lock.json'));
  for (const name of [
    'execa',
    '@temporalio/core-bridge',
    '@temporalio/workflow',
    'preact',
    '@vscode/tree-sitter-wasm',
  ]) {
    const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
    expect(packages[`node_modules/${name}`]).toMatchObject({ version });
    expect(notices).toContain(`\n${name} ${version} (MIT)`);
  }
  for (const grammar of filesIn(join(ROOT, 'dist/tree-sitter'), '.wasm'))
    expect(notices).toContain(
      `${/([\w-]+)\.wasm$/.exec(grammar)?.[1].replace('tsx', 'typescript')}: Copyright`,
    );
});
