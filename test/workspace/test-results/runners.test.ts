import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { installRunners, isMissing, packageJson, RUNNER_MODULES, RUNNERS } from '../../support/runners.ts';
import { ROOT } from '../../support/sandbox.js';
import { scratchFolder } from '../../support/scratch.ts';
import { runCheck, writeFiles } from '../../support/test-results.ts';

beforeAll(installRunners, 300_000);

const withoutTimes = (output: string) => output.replace(/\d+(\.\d+)? ?m?s\b|duration_ms.*/g, '');

/** What each runner reports when the new test is there and the feature is not. */
const WITHOUT_FEATURE = {
  pytest: { tests: [`passed: ${RUNNERS.pytest.oldTest}`], errors: ['tests/test_double.py'] },
  unittest: { tests: [`passed: ${RUNNERS.unittest.oldTest}`], errors: ['test_double'] },
  go: { tests: [], errors: ['calc'] },
  // Old versions of cargo do not name the target.
  cargo: { tests: [], errors: [expect.stringMatching(/^calc( > test "double")?$/)] },
};

for (const [name, project] of Object.entries(RUNNERS))
  test.skipIf(isMissing(project.probe))(
    `${name}: a new test passes only with its feature, and an early exit passes no test`,
    async () => {
      const { check, files, feature, featureTest, earlyExit, oldTest, newTest } = project;
      const worktree = scratchFolder({ ...files, ...featureTest });
      const before = await runCheck(worktree, check);
      expect(before.exitCode).not.toBe(0);
      expect(before).toMatchObject(
        WITHOUT_FEATURE[name] ?? { tests: [`passed: ${oldTest}`, `failed: ${newTest}`], errors: [] },
      );

      writeFiles(worktree, feature);
      expect(await runCheck(worktree, check)).toMatchObject({
        exitCode: 0,
        tests: [`passed: ${oldTest}`, `passed: ${newTest}`],
        errors: [],
      });

      const { tests } = await runCheck(scratchFolder({ ...files, ...earlyExit }), check);
      expect(tests.filter((result) => result.startsWith('passed'))).toEqual([]);
    },
  );

for (const name of ['node:test', 'vitest', 'jest', 'mocha', 'pytest', 'unittest'])
  test.skipIf(isMissing(RUNNERS[name].probe))(`${name}: a file that is left out does not run`, async () => {
    const { check, files, feature, featureTest, oldTest, newTest } = RUNNERS[name];
    const [oldFile] = oldTest.split(' > ');
    const worktree = scratchFolder({ ...files, ...feature, ...featureTest });

    expect(await runCheck(worktree, check, { leftOut: [oldFile] })).toMatchObject({
      exitCode: 0,
      tests: [`skipped: ${oldFile}`, `passed: ${newTest}`],
      errors: [],
    });
    const { tests } = await runCheck(worktree, check, { leftOut: [oldFile], onlyIfIsolated: true });
    expect(tests.includes(`passed: ${oldTest}`)).toBe(['mocha', 'pytest', 'unittest'].includes(name));
  });

describe('JavaScript runners', () => {
  /** Fails if a program that a test starts would load a reporter. */
  const CLEAN = `require('node:assert').doesNotMatch(require('node:child_process').execSync('env').toString(), /test reports/)`;
  const suite = (todo: string) => `
    describe('outer', () => {
      describe('inner', () => { it('starts a program', () => ${CLEAN}); });
      it('fails', () => { throw new Error('no'); });
      it.skip('is skipped', () => {});
      ${todo}
    });`;
  const SUITE_RESULTS = [
    'failed: test/a.test.js > outer > fails',
    'passed: test/a.test.js > outer > inner > starts a program',
    'skipped: test/a.test.js > outer > is skipped',
    'skipped: test/a.test.js > outer > is to do',
  ];
  const BROKEN = { 'test/broken.test.js': "require('./missing.js');" };
  const NODE_FILES = {
    ...BROKEN,
    'test/a.test.js': `const { describe, it } = require('node:test');
      describe('empty', () => {});
      ${suite("it.todo('is to do', () => { throw new Error('no'); });")}`,
    'test/exits.test.js': 'process.exit(0);',
  };

  test('node:test counts a test once when it is also in TAP and JUnit XML', async () => {
    const reporters =
      '--test-reporter=tap --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=out.xml';
    const run = await runCheck(scratchFolder(NODE_FILES), `node --test ${reporters}`, {
      reportFiles: ['out.xml'],
    });
    expect(run).toMatchObject({ exitCode: 1, tests: SUITE_RESULTS, errors: ['test/broken.test.js'] });
  });

  test("node:test's TAP is read when the reporters cannot be loaded", async () => {
    const run = await runCheck(scratchFolder(NODE_FILES), 'node --test --test-reporter=tap', {
      reporters: false,
    });
    expect(run.tests).toEqual(SUITE_RESULTS.map((result) => result.replace('test/a.test.js > ', '')));
    expect(run.errors).toEqual(['test/broken.test.js']);
  });

  test('a node:test file that is run directly prints the same as without the reporters', async () => {
    const worktree = scratchFolder({ ...RUNNERS['node:test'].files });
    const command = 'node --test-reporter=spec test/add.test.js';
    const run = await runCheck(worktree, command);
    const plain = await runCheck(worktree, command, { reporters: false });
    expect(run.tests).toEqual([`passed: ${RUNNERS['node:test'].oldTest}`]);
    expect(withoutTimes(run.output)).toBe(withoutTimes(plain.output));
  });

  test("Vitest keeps the reporters in the project's configuration", async () => {
    const worktree = scratchFolder({
      ...BROKEN,
      'test/a.test.js': suite("it.fails('is to do', () => { throw new Error('no'); });"),
      'vitest.config.mjs':
        "export default { test: { globals: true, reporters: ['tap', ['junit', { outputFile: 'out/junit.xml' }]] } };",
    });
    const run = await runCheck(worktree, `${ROOT}/node_modules/.bin/vitest`, { reportFiles: ['out/'] });
    expect(run).toMatchObject({ exitCode: 1, tests: SUITE_RESULTS, errors: ['test/broken.test.js'] });
    expect(run.output).toMatch(/^TAP version 13/);
    expect(readFileSync(join(worktree, 'out/junit.xml'), 'utf8')).toContain('<testcase');
  });

  test('Jest is read in a script that sets NODE_OPTIONS and has its own reporter', async () => {
    const worktree = scratchFolder({
      ...BROKEN,
      'test/a.test.js': `${suite("it.todo('is to do');")}
        it('has the options', () => expect(process.env.NODE_OPTIONS).toBe('--no-warnings --no-deprecation'));`,
      'package.json': packageJson(
        `NODE_OPTIONS="--no-warnings --no-deprecation" ${RUNNER_MODULES}/.bin/jest --reporters=${RUNNER_MODULES}/jest-junit`,
      ),
    });
    expect(await runCheck(worktree, 'npm test', { reportFiles: ['junit.xml'] })).toMatchObject({
      exitCode: 1,
      tests: ['passed: test/a.test.js > has the options', ...SUITE_RESULTS],
      errors: ['test/broken.test.js'],
    });
    expect(readFileSync(join(worktree, 'junit.xml'), 'utf8')).toContain('<testcase');
  });

  test('each of several Mocha runs is read, with its failed hooks and files', async () => {
    const worktree = scratchFolder({
      ...BROKEN,
      'test/a.test.js': suite("it('is to do');"),
      'test/hook.test.js':
        "describe('db', () => { before(() => { throw new Error('no'); }); it('x', () => {}); });",
    });
    const mocha = `${RUNNER_MODULES}/.bin/mocha`;
    const command = `${mocha} -R tap test/a.test.js; ${mocha} -R dot test/hook.test.js; ${mocha} test/broken.test.js`;
    expect(await runCheck(worktree, command)).toMatchObject({
      tests: SUITE_RESULTS,
      errors: ['test/broken.test.js', 'test/hook.test.js > db'],
    });
  });

  test('tape is read when its TAP is piped away, and from its TAP alone', async () => {
    const worktree = scratchFolder({
      'a.js': `const test = require('${RUNNER_MODULES}/tape');
        test('outer', async (t) => {
          t.pass(String(Math.random()));
          t.test('inner', async (t) => { t.pass(); t.deepEqual(['a'], ['b']); });
        });
        test('group', async (t) => t.test('member', async (t) => t.fail()));
        test.skip('is skipped', () => {});`,
    });
    expect((await runCheck(worktree, 'node a.js > /dev/null')).tests).toEqual([
      'failed: group',
      'failed: group > member',
      'skipped: is skipped',
      'passed: outer',
      'failed: outer > inner',
    ]);
    expect((await runCheck(worktree, 'node a.js', { reporters: false })).tests).toEqual([
      'failed: inner',
      'skipped: is skipped',
      'failed: member',
      'passed: outer',
    ]);
  });
});

describe.skipIf(isMissing(RUNNERS.pytest.probe))('Python runners', () => {
  test('pytest is read in a command that replaces PYTHONPATH, and prints the same as without the reporters', async () => {
    const worktree = scratchFolder({
      'src/sitecustomize.py': 'import builtins\nbuiltins.CUSTOMIZED = True\n',
      'inner/check_inner.py': 'def test_inner(): pass\n',
      'test_a.py': `import os, subprocess, sys, pytest
@pytest.fixture
def leaky():
    yield
    raise RuntimeError("no")
def test_environment():
    assert CUSTOMIZED and os.environ["PYTHONPATH"] == "src"
    assert "test reports" not in str(os.environ) + str(sys.path)
def test_nested():
    assert pytest.main(["inner/check_inner.py"]) == 0
    subprocess.run([sys.executable, "-m", "pytest", "inner/check_inner.py"], check=True)
def test_teardown(leaky): pass
@pytest.mark.xfail
def test_expected(): assert False
class TestGroup:
    @pytest.mark.parametrize("n", [1, "é"], ids=["one", "two"])
    def test_each(self, n): assert n == 1
`,
    });
    const command = 'PYTHONPATH=src python3 -m pytest --tb=no --junitxml=out.xml';
    const run = await runCheck(worktree, command, { reportFiles: ['out.xml'] });
    const plain = await runCheck(worktree, command, { reporters: false });
    expect(run.tests).toEqual([
      'passed: test_a.py > TestGroup > test_each[one]',
      'failed: test_a.py > TestGroup > test_each[two]',
      'passed: test_a.py > test_environment',
      'skipped: test_a.py > test_expected',
      'passed: test_a.py > test_nested',
      'failed: test_a.py > test_teardown',
    ]);
    expect(withoutTimes(run.output)).toBe(withoutTimes(plain.output));
  });

  test('unittest gives a test with subtests one result', async () => {
    const worktree = scratchFolder({
      'test_a.py': `import unittest
class A(unittest.TestCase):
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n): self.assertEqual(n, 0)
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    @unittest.skip("later")
    def test_skipped(self): pass
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise RuntimeError("no")
    def test_never(self): pass
`,
    });
    expect(await runCheck(worktree, 'python3 -m unittest')).toMatchObject({
      exitCode: 1,
      tests: [
        'skipped: test_a.py > A > test_expected',
        'skipped: test_a.py > A > test_skipped',
        'failed: test_a.py > A > test_subtests',
      ],
      errors: ['setUpClass (test_a.B)'],
    });
  });
});

test.skipIf(isMissing(RUNNERS.go.probe))('go test prints its usual output and uses its cache', async () => {
  const worktree = scratchFolder({
    'go.mod': RUNNERS.go.files['go.mod'],
    'broken/a_test.go': 'package broken\nfunc init() { missing() }\n',
    'green/a_test.go': `package green
import ("fmt"; "os"; "strings"; "testing")
func TestEnvironment(t *testing.T) {
  fmt.Println("noise")
  if strings.Contains(os.Getenv("PATH") + os.Getenv("NODE_OPTIONS") + os.Getenv("PYTHONPATH"), "test reports") { t.Fail() }
}`,
    'red/a_test.go': `package red
import "testing"
func TestSkips(t *testing.T) { t.Skip("later") }
func TestTable(t *testing.T) {
  t.Run("good", func(t *testing.T) { t.Log("hidden") })
  t.Run("bad", func(t *testing.T) { t.Error("two\\nlines") })
}`,
  });
  const first = await runCheck(worktree, 'go test ./... 2>/dev/null');
  const plain = await runCheck(worktree, 'go test ./... 2>/dev/null', { reporters: false });
  expect(first).toMatchObject({
    exitCode: plain.exitCode,
    tests: [
      'passed: calc/green > TestEnvironment',
      'skipped: calc/red > TestSkips',
      'failed: calc/red > TestTable',
      'failed: calc/red > TestTable/bad',
      'passed: calc/red > TestTable/good',
    ],
    errors: ['calc/broken'],
  });
  // With -json, packages are printed in the order in which they finish.
  const linesOf = (output: string) => withoutTimes(output).split('\n').sort();
  expect(linesOf(first.output)).toEqual(linesOf(plain.output));

  const again = await runCheck(worktree, 'go test ./green');
  expect(again).toMatchObject({
    output: 'ok  \tcalc/green\t(cached)\n',
    tests: ['passed: calc/green > TestEnvironment'],
  });
});

test.skipIf(isMissing(RUNNERS.cargo.probe))(
  'cargo test is read with colours and uncaptured output',
  async () => {
    const worktree = scratchFolder({
      'Cargo.toml': RUNNERS.cargo.files['Cargo.toml'],
      'src/lib.rs': `/// \`\`\`
/// calc::run();
/// \`\`\`
pub fn run() {}
#[test] fn fails() { println!("noise"); panic!() }
#[test] fn prints() { println!("noise"); }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore = "later"] fn waits() {}`,
    });
    const command = 'cargo test -q --no-fail-fast --color=always -- --nocapture --test-threads=1';
    expect((await runCheck(worktree, command)).tests).toEqual([
      'passed: calc > src/lib.rs - run',
      'failed: calc > src/lib.rs > fails',
      'passed: calc > src/lib.rs > panics',
      'passed: calc > src/lib.rs > prints',
      'skipped: calc > src/lib.rs > waits',
    ]);
  },
);
