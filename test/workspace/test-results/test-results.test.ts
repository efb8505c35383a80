import { execFileSync } from 'node:child_process';
import { appendFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { testResultsSchema } from '../../../domain/verification/checks/test-results.ts';
import { prepareReporters, readTestResults } from '../../../workspace/test-results/index.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { runCheck, summarize, writeFiles } from '../../support/test-results.ts';

const checkIn = (worktree: string, reportFiles: string[] = []) => ({
  reportsDir: join(worktree, 'reports'),
  log: join(worktree, 'log'),
  worktree,
  reportFiles,
});
const read = async (files: Record<string, string>, reportFiles: string[] = []) =>
  summarize(await readTestResults(checkIn(scratchFolder(files), reportFiles)));

test("the variables extend the user's values, and are the same for a second call", () => {
  const folder = scratchFolder();
  const PATH = scratchFolder({ ruby: '#!/bin/sh\n', php: '#!/bin/sh\n', dotnet: '#!/bin/sh\n' });
  const env = {
    PATH,
    NODE_OPTIONS: '--no-warnings',
    PYTHONPATH: 'a:b',
    RUBYOPT: '-W0',
    PHP_INI_SCAN_DIR: 'c',
  };
  const added = prepareReporters(folder, env);
  expect(added).toEqual({
    PATH: `${folder}/bin:${PATH}`,
    NODE_OPTIONS: `--no-warnings --require="${folder}/node_modules/preload.cjs"`,
    PYTHONPATH: `${folder}/python:a:b`,
    RUBYOPT: `-W0 -r${folder}/ruby/ralph_reporter.rb`,
    PHP_INI_SCAN_DIR: `c:${folder}/php`,
    VSTestLogger: 'trx',
  });
  expect(prepareReporters(folder, env)).toEqual(added);
});

test('a wrapped program gets its arguments and keeps its exit code, and a missing program stays missing', async () => {
  const worktree = scratchFolder({ 'bin/go': '#!/bin/sh\nprintf "%s\\n" "$@"; exit 7\n' });
  symlinkSync('/bin/sh', join(worktree, 'bin/sh'));
  const command = 'go vet "a b"; echo $?; go test -C sub "a b"; echo $?; command -v python3 || echo none';
  const { output } = await runCheck(worktree, command, { variables: { PATH: join(worktree, 'bin') } });
  expect(output).toBe('vet\na b\n7\ntest\n-C\nsub\n-json\na b\n7\nnone\n');
});

test('output that only resembles TAP has no results', async () => {
  const worktree = scratchFolder({ log: 'ok\nok then\nok  \tcalc\t0.01s\n# comment\nnot ok 1\n' });
  expect(await readTestResults(checkIn(worktree))).toBeNull();
  expect(await readTestResults(checkIn(scratchFolder()))).toBeNull();
});

test('several TAP documents are read from one log, without colours or the contents of YAML blocks', async () => {
  const log = [
    'ok  \tcalc\t0.01s',
    '1..3',
    '\x1b[32mok 1 first\x1b[0m\r',
    'not ok 2 second # TODO later',
    'not ok 3 third',
    '  ---',
    '  output: |',
    '    ok 1 - quoted',
    '  ...',
    'noise',
    'ok 1 - plan at the end',
    '1..1',
    'TAP version 14',
    '# Subtest: suite',
    '    ok 1 - inner # time=3ms',
    '    1..1',
    'not ok 1 - suite',
    'Bail out! no database',
  ].join('\n');
  expect(await read({ log })).toEqual({
    tests: [
      'passed: first',
      'passed: plan at the end',
      'skipped: second',
      'passed: suite > inner',
      'failed: third',
    ],
    errors: ['Bail out!', 'suite'],
  });
});

test('a TAP file that repeats the log is counted once', async () => {
  const tap = '1..2\nok 1 a\nok 2 b\n';
  const { tests } = await read({ log: `${tap}1..3\nok 1 a\nok 2 c\nok 3 d\n`, 'out.tap': tap }, ['out.tap']);
  expect(tests).toEqual(['passed: a', 'passed: a', 'passed: b', 'passed: c', 'passed: d']);
});

test('JUnit XML is read from the build folder of each module', async () => {
  const report = `<?xml version="1.0"?><testsuite name="app.AppTest">
    <testcase classname="app.AppTest" name="a &amp; b" time="0.1"><system-out>\x00\x1b</system-out></testcase>
    <testcase classname="app.AppTest" name="throws"><error><![CDATA[<testcase name="quoted"/>]]></error></testcase>
    <testcase classname="app.AppTest" name="retried"><flakyFailure/></testcase>
    <testcase classname="app.AppTest" name="waits"><skipped/></testcase></testsuite>`;
  const files = {
    'target/surefire-reports/TEST-app.AppTest.xml': report,
    'target/merged.xml': `<testsuites>${report.replace(/<\?.*\?>/, '')}</testsuites>`,
    'target/test-classes/sample.xml': '<testsuite><testcase name="sample"/></testsuite>',
    'target/other.xml': '<project><testcase name="other"/></project>',
    'web/build/test-results/a.xml': '<testsuite><testcase classname="app.AppTest" name="waits"/><testcase na',
  };
  expect((await read(files, ['target/', 'web/build/', 'gone/'])).tests).toEqual([
    'passed: app.AppTest > a & b',
    'passed: app.AppTest > retried',
    'failed: app.AppTest > throws',
    'skipped: app.AppTest > waits',
    'passed: web > app.AppTest > waits',
  ]);
});

test("a name does not contain the checkout's path", async () => {
  const worktree = scratchFolder();
  writeFiles(worktree, { log: `1..1\nok 1 reads ${worktree}/data.json in ${worktree}\n` });
  expect(summarize(await readTestResults(checkIn(worktree))).tests).toEqual(['passed: reads data.json in .']);
});

test('links, named pipes and very long lines are passed over', async () => {
  const worktree = scratchFolder({ log: '1..1\n', 'out/keep': '' });
  const outside = scratchFolder({ 'a.tap': '1..1\nok 1 outside\n' });
  symlinkSync(join(outside, 'a.tap'), join(worktree, 'out/a.tap'));
  symlinkSync(outside, join(worktree, 'out/folder'));
  execFileSync('mkfifo', [join(worktree, 'out/pipe.xml')]);
  appendFileSync(join(worktree, 'log'), `${'x'.repeat(5_000_000)}\nok 1 last`);
  expect(summarize(await readTestResults(checkIn(worktree, ['out/']))).tests).toEqual(['passed: last']);
});

test('any mixture of lines can be read', async () => {
  const worktree = scratchFolder();
  const fragment = fc.constantFrom(
    ...[
      'TAP version 13',
      '1..2',
      'ok 1',
      'not ok 2 - a {',
      '}',
      '---',
      '...',
      "type: 'suite'",
      '# Subtest: a',
      '# a',
    ],
    ...[
      'running 1 test',
      'test a ... ',
      'failures:',
      'test result: ok',
      '<testsuite>',
      '<testcase>',
      '</a>',
      '{}',
    ],
  );
  const line = fc.tuple(fc.constantFrom('', '', '  ', '    '), fc.oneof(fragment, fragment, fc.string()));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { size: 'medium' }), async (lines) => {
      const text = lines.map((parts) => parts.join('')).join('\n');
      writeFiles(worktree, { log: text, 'a.xml': `<testsuite>${text}`, 'reports/results/a': text });
      const results = await readTestResults(checkIn(worktree, ['a.xml']));
      expect(testResultsSchema.nullable().parse(results)).toEqual(results);
    }),
  );
});

test('a module that Maven or MSBuild cannot compile is an error, and a failed test is not', async () => {
  const goal = '[ERROR] Failed to execute goal org.apache.maven.plugins';
  const log = `${goal}:maven-compiler-plugin:3.1:compile (default-compile) on project app: Compilation failure
${goal}:maven-surefire-plugin:2.22.3:test (default-test) on project core: There are test failures.
App/Calc.cs(3,44): error CS0029: Cannot implicitly convert type 'string' to 'int' [App/App.csproj::TargetFramework=net8.0]
`;
  expect(await read({ log })).toEqual({ tests: [], errors: ['App/App.csproj', 'app'] });
});
