import * as z from 'zod';
import { failureSchema } from '../../attempt/schema.ts';
import { count, flag, text } from '../../schema.ts';
import { type TestResults, testResultsSchema } from './test-results.ts';

/** The result of one check on one tree. If the check was repeated, this covers every run. */
export const checkResultSchema = z.object({
  command: text,
  /** Null if the check passed. */
  failure: failureSchema.nullable(),
  timedOut: flag,
  /** What the sandbox kept from the failed check, if that may be the cause, and the setting that allows it. */
  sandboxHint: text.optional(),
  /** The part of the output that explains the failure. */
  excerpt: text,
  /** Null if the check reports no single tests. */
  tests: testResultsSchema.nullable(),
  /** The check ran after the project's build. */
  afterBuild: flag.optional(),
  /** The check failed, and then passed on the same files. */
  flaky: flag,
  flakyTests: z.array(text),
  /** The tracked files that the check changed. `fingerprint` hashes the new text without its times and hashes. */
  rewrites: z.array(z.object({ path: text, mode: text, blob: text, fingerprint: text })),
  /** Set if coverage is required and the check wrote a report. `percent` is null if the report is not valid. */
  coverage: z.object({ report: text, percent: count.nullable() }).nullable(),
  /** The last run: the path of its log, how long it took, and the task that it ran for. */
  run: z.object({ log: text, durationMs: count, taskId: text.nullable() }).optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;
export type Rewrite = CheckResult['rewrites'][number];

type WithTests = Pick<CheckResult, 'tests'>;
type Status = TestResults['tests'][number]['status'];

export function testsWith({ tests }: WithTests, ...statuses: Status[]): string[] {
  return tests?.tests.flatMap(({ name, status }) => (statuses.includes(status) ? name : [])) ?? [];
}

/** The failed tests, and the files that failed outside any test. */
export function failuresIn(result: WithTests): string[] {
  return [...testsWith(result, 'failed'), ...(result.tests?.errors ?? [])];
}

/** The names that occur more often in `names` than in `others`. */
export function surplus(names: readonly string[], others: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const name of others) left.set(name, (left.get(name) ?? 0) + 1);
  return names.filter((name) => {
    const count = left.get(name) ?? 0;
    left.set(name, count - 1);
    return count <= 0;
  });
}

/** Merges lists that may name the same tests. A name that several tests share keeps its highest count. */
export function union(lists: readonly (readonly string[])[]): string[] {
  return lists.reduce<string[]>((all, names) => all.concat(surplus(names, all)), []);
}

/** Combines a failed run with its repetition. A test that passed in either run counts as passed, and as flaky. */
export function withRepeat(first: CheckResult, second: CheckResult): CheckResult {
  if (!second.failure)
    return { ...second, flaky: true, flakyTests: union([first.flakyTests, failuresIn(first)]) };
  if (!first.tests || !second.tests) return second;
  const passesOnlyIn = (passing: CheckResult, failing: CheckResult): string[] => {
    const passed = new Set(testsWith(passing, 'passed'));
    return surplus(testsWith(failing, 'failed'), testsWith(passing, 'failed')).filter((name) =>
      passed.has(name),
    );
  };
  const flakyTests = union([
    first.flakyTests,
    [...passesOnlyIn(second, first), ...passesOnlyIn(first, second)],
  ]);
  const flaky = new Set(flakyTests);
  const tests = second.tests.tests.map(({ name, status }) => ({
    name,
    status: flaky.has(name) ? 'passed' : status,
  }));
  const merged = { ...second, tests: { ...second.tests, tests }, flakyTests, flaky: flaky.size > 0 };
  const onlyFlakyFailures = failuresIn(second).length > 0 && failuresIn(merged).length === 0;
  return onlyFlakyFailures && failuresIn(first).length > 0
    ? { ...merged, failure: null, excerpt: '' }
    : merged;
}

/** The tests that no longer run. A test that now runs under the same title in another file or suite has only moved. */
function missingTests(before: readonly string[], after: readonly string[]): string[] {
  const titleOf = (name: string): string => name.split(' > ').at(-1) ?? name;
  const gone = surplus(before, after);
  const goneTitles = new Set(surplus(gone.map(titleOf), surplus(after, before).map(titleOf)));
  return gone.filter((name) => goneTitles.has(titleOf(name)));
}

/** How a check's result on new code differs from its result on the base. */
export interface Difference {
  /** The new code is worse, and must not land. */
  regressed: boolean;
  /** Tests that passed on the base, and now fail or can no longer run. */
  broken: string[];
  /** Failures of tests and files that the base did not run. */
  newFailures: string[];
  /** Tests that ran on the base, and no longer run. */
  missing: string[];
  stillFailing: string[];
  /** Tests that failed on the base, and now pass. */
  fixed: string[];
  /** The check fails on both, and its test results do not say why. Only the outputs can be compared. */
  unexplained: boolean;
}

export function compareResults(base: CheckResult, now: CheckResult): Difference {
  const passedOnBase = new Set(testsWith(base, 'passed'));
  const added = surplus(failuresIn(now), failuresIn(base));
  const stillFailing = surplus(failuresIn(now), added);
  const ran = testsWith(now, 'passed', 'failed');
  const missing = missingTests(testsWith(base, 'passed', 'failed'), ran);
  const newErrors = surplus(now.tests?.errors ?? [], base.tests?.errors ?? []);
  // Tests were not removed on purpose if a file no longer loads, or if the run ends before the known failures.
  const endedEarly = failuresIn(base).length > 0 && failuresIn(now).length === 0;
  const cannotRun = !!now.failure && (newErrors.length > 0 || endedEarly || !now.tests);
  const broken = [...added, ...(cannotRun ? missing : [])].filter((name) => passedOnBase.has(name));
  const passesNow = new Set(testsWith(now, 'passed'));
  const failsOnBoth = !!base.failure && !!now.failure;
  return {
    regressed: !!now.failure && (!base.failure || broken.length > 0),
    broken,
    newFailures: added.filter((name) => !passedOnBase.has(name)),
    missing,
    stillFailing,
    fixed: surplus(testsWith(base, 'failed'), testsWith(now, 'failed')).filter((name) => passesNow.has(name)),
    unexplained:
      failsOnBoth &&
      (failuresIn(base).length === 0 || failuresIn(now).length === 0 || ran.length === 0 || now.timedOut),
  };
}

/**
 * Whether a check failed in a way that it did not on the base. Such a failure is repeated to rule out a flaky
 * test.
 */
export function failsAnew(base: CheckResult | null, now: CheckResult): boolean {
  if (!base || !now.failure) return !!now.failure;
  const { regressed, newFailures } = compareResults(base, now);
  return regressed || newFailures.length > 0;
}
