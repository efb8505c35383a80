// A run that measures the builder's tests leaves out the test files whose results are known already.
import { type CheckResult, failuresIn } from './check-result.ts';
import type { TestResults } from './test-results.ts';

type WithTests = Pick<CheckResult, 'tests'>;

/** The first part of a test's name. It is the test's file, if the runner reports files. */
const fileOf = (name: string): string => name.split(' > ')[0] ?? name;

function testsByFile({ tests }: WithTests): Map<string, TestResults['tests']> {
  const files = new Map<string, TestResults['tests']>();
  for (const test of tests?.tests ?? []) {
    const inFile = files.get(fileOf(test.name)) ?? [];
    inFile.push(test);
    files.set(fileOf(test.name), inFile);
  }
  return files;
}

/**
 * The test files that the work did not change, that have the same results before and after it, and in which
 * nothing fails. There are none if the work `edited` an existing file that holds no test, such as a helper or a
 * snapshot, because any test may read that.
 */
export function unaffectedFiles(base: WithTests, now: WithTests, edited: readonly string[]): string[] {
  const [before, after] = [testsByFile(base), testsByFile(now)];
  if (!edited.every((path) => before.has(path))) return [];
  const affected = new Set([...edited, ...[...failuresIn(base), ...failuresIn(now)].map(fileOf)]);
  return [...before].flatMap(([file, tests]) =>
    !affected.has(file) && JSON.stringify(tests) === JSON.stringify(after.get(file)) ? file : [],
  );
}

/**
 * Adds the `known` results of the files that a run left out. The reporters record each such file as a skipped
 * test. Returns null if leaving them out may have decided the result, as it does with a coverage threshold.
 */
export function withLeftOutFiles(partial: CheckResult, known: WithTests): CheckResult | null {
  const files = testsByFile(known);
  const leftOut = ({ name, status }: TestResults['tests'][number]): TestResults['tests'] | undefined =>
    status === 'skipped' ? files.get(name) : undefined;
  if (!partial.tests?.tests.some(leftOut)) return partial;
  if (partial.failure && failuresIn(partial).length === 0) return null;
  const tests = partial.tests.tests.flatMap((test) => leftOut(test) ?? test);
  return { ...partial, tests: { ...partial.tests, tests } };
}
