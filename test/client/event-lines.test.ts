import { expect, test } from 'vitest';
import { eventLines } from '../../client/api/format/events.ts';

const failedCheck = (fields) =>
  eventLines(
    {
      event: 'check',
      taskId: 'T1',
      name: 'project',
      on: 'candidate',
      passed: false,
      duration_ms: 1000,
      log: 'check.log',
      ...fields,
    },
    {},
  );

test('a check that failed before the work is not shown as a failure of the work', () => {
  expect(failedCheck({ kind: 'lint', command: 'go vet', excerpt: 'old', required: false })).toEqual([
    '  · lint check: go vet fails, as it did before this work (1s)',
  ]);
});

test("a compiler's message is shown, although the runner reports the failure after it", () => {
  const message = 'a/b_test.go:233:80: undefined: Compare';
  const excerpt = [message, 'FAIL a [build failed]', ...Array(12).fill('ok c')].join('\n');

  expect(failedCheck({ kind: 'test', command: 'go test', excerpt })).toContain(`    ${message}`);
});

test("a tool's message is shown, although many scripts led to the tool", () => {
  const excerpt = [...Array(9).fill('> shop@1.0.0 lint'), '[warn] plan.json'].join('\n');

  expect(failedCheck({ kind: 'test', command: 'npm test', excerpt })).toContain('    [warn] plan.json');
});

test('the output of a failed check is shown once, although the check is repeated', () => {
  const repeat = { kind: 'lint', command: 'go vet', excerpt: 'unused x', repeated: true };

  expect(failedCheck(repeat)).toEqual(['  ✗ lint check: go vet fails again (1s)']);
  expect(failedCheck({ ...repeat, on: 'base' })).toEqual([]);
});

test('a check that needs the build says so, and a flaky one does not', () => {
  const repeat = { kind: 'lint', command: 'publint', passed: true, repeated: true };

  expect(failedCheck(repeat)).toEqual(['  ✓ lint check: publint passes after the build (1s)']);
  expect(failedCheck({ ...repeat, flaky: true })[0]).toBe('  ✓ lint check: publint (1s)');
});
