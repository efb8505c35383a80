// Decides how often a failed check is repeated, from the failures that are known to be flaky.
import { type CheckResult, failuresIn, surplus } from './check-result.ts';

/** A check that fails 3 times in 10 fails this often in a row once in 1,400 tries. */
const MOST_RUNS = 6;

/** Names the failures of a result: each failed test, or else the signature of the output. */
function failureNames(result: CheckResult): string[] {
  const tests = failuresIn(result);
  if (tests.length > 0) return tests;
  return result.failure?.signature ? [result.failure.signature] : [];
}

/**
 * The failures that a repeat has shown to be flaky. `merged` combines the `earlier` result with the repeat.
 */
export function flakyFailuresIn(earlier: CheckResult, merged: CheckResult): string[] {
  if (!merged.flaky) return [];
  return merged.failure ? merged.flakyTests : [...new Set([...merged.flakyTests, ...failureNames(earlier)])];
}

/** The result as it would be if none of the `known` flaky failures had happened. */
function withoutFlakyFailures(result: CheckResult, known: ReadonlySet<string>): CheckResult {
  const names = failureNames(result);
  const isAllFlaky = names.length > 0 && names.every((name) => known.has(name));
  return {
    ...result,
    failure: isAllFlaky ? null : result.failure,
    tests: result.tests && {
      tests: result.tests.tests.map(({ name, status }) => ({
        name,
        status: status === 'failed' && known.has(name) ? 'passed' : status,
      })),
      errors: result.tests.errors.filter((name) => !known.has(name)),
    },
  };
}

/** Whether two runs failed, and name the same failed tests if any, so that one can serve as the repeat of the other. */
export function failAlike(one: CheckResult, other: CheckResult): boolean {
  const [names, others] = [failuresIn(one), failuresIn(other)];
  return (
    !!one.failure && !!other.failure && names.length === others.length && surplus(names, others).length === 0
  );
}

/** Whether a failed result is unexpected, and would change a decision. */
export type IsUnexpected = (result: CheckResult) => boolean | Promise<boolean>;

/**
 * An unexpected failure is repeated once. It is repeated further only while every unexpected part of it is
 * known to be flaky. `result` combines the `runs` so far.
 */
export async function needsRepeat(
  result: CheckResult,
  runs: number,
  isUnexpected: IsUnexpected,
  known: () => ReadonlySet<string>,
): Promise<boolean> {
  if (!result.failure || runs >= MOST_RUNS || !(await isUnexpected(result))) return false;
  return runs === 1 || (await isProbablyFlaky(result, isUnexpected, known()));
}

/** Whether every unexpected part of a failure is known to be flaky. */
export async function isProbablyFlaky(
  result: CheckResult,
  isUnexpected: IsUnexpected,
  known: ReadonlySet<string>,
): Promise<boolean> {
  if (result.timedOut) return false;
  const rest = withoutFlakyFailures(result, known);
  return !rest.failure || !(await isUnexpected(rest));
}
