import { expect, test } from 'vitest';
import { TOOLCHAIN_ENV } from '../support/runners.ts';
import { isMissing, openProject } from './support.ts';

const goModule = (name) => ({
  [`${name}/go.mod`]: `module example.com/${name}\n\ngo 1.19\n`,
  [`${name}/a_test.go`]: `package ${name}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n`,
});

test.skipIf(isMissing('go version'))("a Go workspace's tests include a module that a task adds", async () => {
  const project = await openProject({ 'go.work': 'go 1.19\n\nuse ./a\n', ...goModule('a') });
  const results = await project.check({ 'go.work': 'go 1.19\n\nuse (\n\t./a\n\t./b\n)\n', ...goModule('b') });

  expect(results.map(({ kind, exitCode }) => `${kind} ${exitCode}`)).toEqual([
    'format 0',
    'lint 0',
    'build 0',
    'test 0',
  ]);
  expect(results.at(-1).tests).toEqual(['passed: example.com/a > TestIt', 'passed: example.com/b > TestIt']);
});

test.skipIf(isMissing('cargo --version'))(
  'a failing front end hides no test of a Rust back end, and no Cargo.lock lands',
  async () => {
    const project = await openProject(
      {
        'app/package.json': '{"scripts": {"test": "node --test a.test.js"}}',
        'app/a.test.js': "require('node:test')('broken', () => { throw new Error(); });",
        'backend/Cargo.toml': '[package]\nname = "backend"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
        'backend/src/lib.rs': '#[test]\nfn works() {}\n',
      },
      { env: TOOLCHAIN_ENV },
    );

    expect(await project.test()).toMatchObject({
      exitCode: 1,
      tests: expect.arrayContaining([
        'failed: app/a.test.js > broken',
        expect.stringMatching(/^passed: .*works$/),
      ]),
    });
    expect(await project.build('cd backend && cargo build && ls Cargo.lock')).toMatchObject({
      exitCode: 0,
      changed: [],
    });
  },
);
