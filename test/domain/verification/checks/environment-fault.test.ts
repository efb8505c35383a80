import { expect, test } from 'vitest';
import { findEnvironmentFault } from '../../../../domain/verification/checks/environment-fault.ts';

const UNSHARED = { '.env': true, 'config/local.json': false };
const around = (plannedWork = '') => ({
  plannedWork,
  unsharedVariables: new Map(['DATABASE_URL', 'TOKEN', 'DEBUG'].map((name) => [name, '.env'])),
  unsharedFile: (path) => (path in UNSHARED ? { path, isEnvFile: UNSHARED[path] } : undefined),
});
const faultIn = (excerpt, more = {}, plannedWork = '') => {
  const fault = findEnvironmentFault(
    { command: 'make test', excerpt, timedOut: false, ...more },
    around(plannedWork),
  );
  return fault && `${fault.kind} ${fault.name}`.trim();
};

test.each([
  ["Error: ENOENT: no such file or directory, open '.env'", 'file .env'],
  ['node: .env: not found', 'file .env'],
  ['sh: 1: .: cannot open ./.env: No such file', 'file .env'],
  ['Please copy .env.example to .env.', 'file .env'],
  ["FileNotFoundError: [Errno 2] No such file or directory: 'config/local.json'", 'file config/local.json'],
  ["KeyError: 'DATABASE_URL'", 'variable DATABASE_URL'],
  ['.git/hooks/pre-commit: 2: cannot open /dev/tty: No such device or address', 'terminal'],
  ['sh: 1: TOKEN: parameter not set', 'variable TOKEN'],
  ['the input device is not a TTY', 'terminal'],
  ['sh: 1: jest: not found', 'program jest'],
  ['./test.sh: line 3: shellcheck: command not found', 'program shellcheck'],
  ['zsh:1: command not found: gitleaks', 'program gitleaks'],
  ['/usr/bin/env: ‘ruby’: No such file or directory', 'program ruby'],
  ['make: go: No such file or directory\nmake: *** [Makefile:2: test] Error 127', 'program go'],
  ['error: Failed to spawn: `pyright`', 'program pyright'],
  ['Command not found: ruff', 'program ruff'],
  ['✖ eslint --fix failed without output (ENOENT).', 'program eslint'],
  ['Error: spawn shellcheck ENOENT', 'program shellcheck'],
  ['/usr/bin/python3: No module named pytest', 'program pytest'],
  ['`pre-commit` not found.  Did you forget to activate your virtualenv?', 'program pre-commit'],
  ['Error: connect ECONNREFUSED 127.0.0.1:5432', 'service PostgreSQL on port 5432'],
  ['Error 111 connecting to localhost:6379. Connection refused.', 'service Redis on port 6379'],
  ['npm error code EAI_AGAIN', 'network'],
])('%s', (output, fault) => {
  expect(faultIn(output)).toBe(fault);
});

test.each([
  ['a failed assertion', 'AssertionError: 1 !== 2'],
  ['code that is still to be written', "ModuleNotFoundError: No module named 'cart'"],
  ['a script that is still to be written', 'sh: 1: ./bin/app: not found'],
  ['a server that is still to be written', 'connect ECONNREFUSED 127.0.0.1:3000'],
  ["a program's own message", 'HttpError: not found'],
  ["dotenv's notice", '[dotenv] injecting env (0) from .env'],
  ['a file that is only mentioned', 'expected config/local.json to be read first'],
  ['a word of a log', 'DEBUG the cart is empty'],
  ['a variable that no env file sets', 'CACHE_SIZE is not set'],
  ['a message in the middle of a suite', `sh: 1: foo: not found\n${'a test fails\n'.repeat(20)}`],
])('%s is no fault of the machine', (_, output) => {
  expect(faultIn(output)).toBeUndefined();
});

test('the command, the time limit and the sandbox count too', () => {
  expect(faultIn('', { command: 'node --env-file=.env test.js' })).toBe('file .env');
  expect(faultIn('', { timedOut: true })).toBe('timeout');
  expect(faultIn('', { sandboxHint: 'the sandbox hides ~/.aws' })).toBe('sandbox the sandbox hides ~/.aws');
});

test("a test's name is no evidence", () => {
  const failedTests = ['config > reads DATABASE_URL from .env'];
  expect(faultIn('not ok 1 - reads DATABASE_URL from .env', { failedTests })).toBeUndefined();
});

test('a fault that the plan sets out to remove is left to the agents', () => {
  expect(faultIn('sh: 1: vitest: not found', {}, 'Set up Vitest.')).toBeUndefined();
  expect(faultIn("KeyError: 'DATABASE_URL'", {}, 'Give DATABASE_URL a default')).toBeUndefined();
  expect(faultIn('', { timedOut: true }, 'Fix the hanging test')).toBeUndefined();
  expect(faultIn('sh: 1: go: not found', {}, 'Add a logo')).toBe('program go');
  expect(faultIn('sh: 1: mocha: not found', {}, 'Fix `npm test`: a dependency is missing')).toBeUndefined();
  expect(faultIn('sh: 1: mocha: not found', {}, 'Add the missing tests')).toBe('program mocha');
  for (const output of ['node: .env: not found', "KeyError: 'DATABASE_URL'"]) {
    expect(faultIn(output, {}, 'Make the tests pass without a `.env` file')).toBeUndefined();
    expect(faultIn(output, {}, 'Read the port from .env\nAdd tests')).toBeDefined();
  }
});

test('a server on any port counts once the command has passed', () => {
  const failed = { command: 'make test', excerpt: 'connect ECONNREFUSED 127.0.0.1:3000', timedOut: false };
  expect(findEnvironmentFault(failed, { ...around(), passedBefore: true })?.kind).toBe('service');
});
