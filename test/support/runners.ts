// A small project for each test runner whose results ralph reads.
import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import { install } from '../../scripts/install.js';
import { ROOT } from './sandbox.js';

type Files = Record<string, string>;

export interface RunnerProject {
  /** The command that runs the tests. */
  check: string;
  /** A command that succeeds if the runner's toolchain is installed. */
  probe: string;
  /** The source has `add`, and one test of it passes. */
  files: Files;
  /** Adds `double` to the source. */
  feature: Files;
  /** A new file with a test of `double`. */
  featureTest: Files;
  /** Makes the source exit with code 0 when it is loaded. */
  earlyExit: Files;
  /** The names that ralph gives to the two tests. */
  oldTest: string;
  newTest: string;
}

const PACKAGES = join(ROOT, 'test/support/packages');
/** The folder that has Jest, Mocha and tape, once `installRunners` has run. */
export const RUNNER_MODULES = join(PACKAGES, 'node_modules');

/** Test files run in parallel, so only one of them at a time may install. */
export async function installRunners() {
  const release = await lock(PACKAGES, {
    lockfilePath: join(ROOT, 'node_modules/.test-runners.lock'),
    stale: 300_000,
    retries: { forever: true, maxTimeout: 1000 },
  });
  try {
    install(PACKAGES);
  } finally {
    await release();
  }
}

/** The variables that the toolchains need when HOME is a scratch folder. */
export const TOOLCHAIN_ENV = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') };

/** Whether to skip a test that needs a toolchain. In CI nothing is skipped, so a missing toolchain fails. */
export const isMissing = (probe: string) => !process.env.CI && spawnSync('sh', ['-c', probe]).status !== 0;

export const packageJson = (test: string) =>
  JSON.stringify({ name: 'math', private: true, scripts: { test } });

const ADD_JS = 'exports.add = (a, b) => a + b;\n';

/** `define` returns the code of a test, given its title and an expression that must be true. */
function nodeProject(script: string, define: (title: string, claim: string) => string, hasFiles = true) {
  const testFile = (title: string, claim: string) =>
    `const assert = require('node:assert');\nconst math = require('../math.js');\n${define(title, claim)}\n`;
  return {
    check: 'npm test',
    probe: 'true',
    files: {
      'package.json': packageJson(script),
      '.gitignore': 'node_modules/\n',
      'math.js': ADD_JS,
      'test/add.test.js': testFile('adds', 'math.add(1, 2) === 3'),
    },
    feature: { 'math.js': `${ADD_JS}exports.double = (a) => a * 2;\n` },
    featureTest: { 'test/double.test.js': testFile('doubles', 'math.double(2) === 4') },
    earlyExit: { 'math.js': `${ADD_JS}process.exit(0);\n` },
    oldTest: hasFiles ? 'test/add.test.js > adds' : 'adds',
    newTest: hasFiles ? 'test/double.test.js > doubles' : 'doubles',
  };
}

const globalIt = (title: string, claim: string) => `it('${title}', () => assert.ok(${claim}));`;

const ADD_PY = 'def add(a, b):\n    return a + b\n';
const PYTHON_SOURCE = {
  feature: { 'calc.py': `${ADD_PY}\n\ndef double(a):\n    return a * 2\n` },
  earlyExit: { 'calc.py': `import os\n\nos._exit(0)\n\n\n${ADD_PY}` },
};
const PYTHON_FILES = { '.gitignore': '__pycache__/\n.pytest_cache/\n', 'calc.py': ADD_PY };
const unittestFile = (name: string, title: string, claim: string) =>
  `import unittest\n\nfrom calc import ${name}\n\n\nclass Calc(unittest.TestCase):\n    def ${title}(self):\n        self.assertTrue(${claim})\n`;

const ADD_GO = 'func Add(a, b int) int { return a + b }\n';
const goTest = (title: string, claim: string) =>
  `package calc\n\nimport "testing"\n\nfunc ${title}(t *testing.T) {\n\tif !(${claim}) {\n\t\tt.Fatal("wrong")\n\t}\n}\n`;

const ADD_RS = 'pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n';
const ADD_SH = 'add() { echo $(($1 + $2)); }\n';
const batsTest = (title: string, claim: string) => `@test "${title}" {\n  . ./calc.sh\n  [ ${claim} ]\n}\n`;

export const RUNNERS = {
  'node:test': nodeProject(
    'node --test',
    (title, claim) => `require('node:test')('${title}', () => assert.ok(${claim}));`,
  ),
  vitest: nodeProject(`${ROOT}/node_modules/.bin/vitest run --globals`, globalIt),
  jest: nodeProject(`${RUNNER_MODULES}/.bin/jest`, globalIt),
  mocha: nodeProject(`${RUNNER_MODULES}/.bin/mocha`, globalIt),
  tape: nodeProject(
    `${RUNNER_MODULES}/.bin/tape test/*.js`,
    (title, claim) => `require('${RUNNER_MODULES}/tape')('${title}', async (t) => t.ok(${claim}));`,
    false,
  ),
  pytest: {
    ...PYTHON_SOURCE,
    check: 'python3 -m pytest',
    probe: 'python3 -c "import pytest"',
    files: {
      ...PYTHON_FILES,
      'pytest.ini': '[pytest]\n',
      'tests/test_add.py': 'from calc import add\n\n\ndef test_adds():\n    assert add(1, 2) == 3\n',
    },
    featureTest: {
      'tests/test_double.py': 'from calc import double\n\n\ndef test_doubles():\n    assert double(2) == 4\n',
    },
    oldTest: 'tests/test_add.py > test_adds',
    newTest: 'tests/test_double.py > test_doubles',
  },
  unittest: {
    ...PYTHON_SOURCE,
    check: 'python3 -m unittest',
    probe: 'python3 --version',
    files: { ...PYTHON_FILES, 'test_add.py': unittestFile('add', 'test_adds', 'add(1, 2) == 3') },
    featureTest: { 'test_double.py': unittestFile('double', 'test_doubles', 'double(2) == 4') },
    oldTest: 'test_add.py > Calc > test_adds',
    newTest: 'test_double.py > Calc > test_doubles',
  },
  go: {
    check: 'go test ./...',
    probe: 'go version',
    files: {
      'go.mod': 'module calc\n\ngo 1.19\n',
      'calc.go': `package calc\n\n${ADD_GO}`,
      'add_test.go': goTest('TestAdds', 'Add(1, 2) == 3'),
    },
    feature: { 'calc.go': `package calc\n\n${ADD_GO}\nfunc Double(a int) int { return a * 2 }\n` },
    featureTest: { 'double_test.go': goTest('TestDoubles', 'Double(2) == 4') },
    earlyExit: { 'calc.go': `package calc\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n\n${ADD_GO}` },
    oldTest: 'calc > TestAdds',
    newTest: 'calc > TestDoubles',
  },
  cargo: {
    check: 'cargo test --no-fail-fast',
    probe: 'cargo --version',
    files: {
      'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      '.gitignore': 'target/\nCargo.lock\n',
      'src/lib.rs': ADD_RS,
      'tests/add.rs': '#[test]\nfn adds() {\n    assert_eq!(calc::add(1, 2), 3);\n}\n',
    },
    feature: { 'src/lib.rs': `${ADD_RS}\npub fn double(a: i32) -> i32 {\n    a * 2\n}\n` },
    featureTest: { 'tests/double.rs': '#[test]\nfn doubles() {\n    assert_eq!(calc::double(2), 4);\n}\n' },
    earlyExit: { 'src/lib.rs': 'pub fn add(_: i32, _: i32) -> i32 {\n    std::process::exit(0)\n}\n' },
    oldTest: 'add > tests/add.rs > adds',
    newTest: 'double > tests/double.rs > doubles',
  },
  bats: {
    check: 'bats test',
    probe: 'bats --version',
    files: { 'calc.sh': ADD_SH, 'test/add.bats': batsTest('adds', '"$(add 1 2)" = 3') },
    feature: { 'calc.sh': `${ADD_SH}double() { echo $(($1 * 2)); }\n` },
    featureTest: { 'test/double.bats': batsTest('doubles', '"$(double 2)" = 4') },
    earlyExit: { 'calc.sh': `${ADD_SH}exit 0\n` },
    oldTest: 'adds',
    newTest: 'doubles',
  },
} satisfies Record<string, RunnerProject>;
