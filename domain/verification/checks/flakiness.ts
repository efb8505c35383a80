// Decides how often a failed check is repeated, from the failures that were seen to be chance before.
import { type CheckResult, failuresIn, surplus } from './check-result.ts';

/** A check that fails 3 times in 10 fails this often in a row once in 1,400 tries. */
const MOST_RUNS = 6;

/** Names the failures of a result: each failed test, or else the signature of the output. */
function failureNames(result: CheckResult): string[] {
  const tests = failuresIn(result);
  if (tests.length > 0) return tests;
  return result.failure?.signature ? [result.failure.signature] : [];
}

/** The failures that a repeat has shown to be chance. `merged` combines the `earlier` result with the repeat. */
export function chanceFailures(earlier: CheckResult, merged: CheckResult): string[] {
  if (!merged.flaky) return [];
  return merged.failure ? merged.flakyTests : [...new Set([...merged.flakyTests, ...failureNames(earlier)])];
}

/** The result as it would be if none of the `known` chance failures had happened. */
function withoutChanceFailures(result: CheckResult, known: ReadonlySet<string>): CheckResult {
  const names = failureNames(result);
  const isAllChance = names.length > 0 && names.every((name) => known.has(name));
  return {
    ...result,
    failure: isAllChance ? null : result.failure,
    tests: result.tests && {
      tests: result.tests.tests.map(({ name, status }) => ({
        name,
        status: status === 'failed' && known.has(name) ? 'passed' : status,
      })),
      errors: result.tests.errors.filter((name) => !known.has(name)),
    },
  };
}

/** Whether two runs failed in the same way, so that one can serve as the repeat of the other. */
export function failAlike(one: CheckResult, other: CheckResult): boolean {
  const [names, others] = [failureNames(one), failureNames(other)];
  return names.length > 0 && names.length === others.length && surplus(names, others).length === 0;
}

/** Whether a failed result is unexpected, and would change a decision. */
export type Doubts = (result: CheckResult) => boolean | Promise<boolean>;

/**
 * A doubted failure is repeated once. It is repeated further only while all that is doubted about it has
 * failed by chance before. `result` combines the `runs` so far.
 */
export async function needsRepeat(
  result: CheckResult,
  runs: number,
  doubts: Doubts,
  known: () => ReadonlySet<string>,
): Promise<boolean> {
  if (!result.failure || runs >= MOST_RUNS || !(await doubts(result))) return false;
  return runs === 1 || (await isProbablyChance(result, doubts, known()));
}

/** Whether all that is doubted about a failure has failed by chance before. */
export async function isProbablyChance(
  result: CheckResult,
  doubts: Doubts,
  known: ReadonlySet<string>,
): Promise<boolean> {
  if (result.timedOut) return false;
  const rest = withoutChanceFailures(result, known);
  return !rest.failure || !(await doubts(rest));
}
