// What follows from comparing a candidate's checks with its base's.
import type { ReviewReason } from '../../attempt/failure.ts';
import type { Facts } from '../facts.ts';
import { type CheckResult, surplus, testsWith } from './check-result.ts';
import type { ProjectCheck } from './project-check.ts';

interface Findings {
  gateFindings: readonly string[];
  failsWithBaseTests: boolean;
  /** The test guard is on. */
  guardsTests: boolean;
  baseChecks: readonly ProjectCheck[];
  /** The tests fail on the base and on the candidate, and their results do not say why. */
  unexplained: boolean;
}

/** What needs a reviewer even if the task's own check proves the task. */
export function concernsOf(
  { missingTests, newFailures, projectChecks }: Pick<Facts, 'missingTests' | 'newFailures' | 'projectChecks'>,
  { gateFindings, failsWithBaseTests, guardsTests, baseChecks, unexplained }: Findings,
): ReviewReason[] {
  const concerns = gateFindings.map((detail): ReviewReason => ({ code: 'gate', detail }));
  if (failsWithBaseTests) concerns.push({ code: 'fails_with_base_tests' });
  if (guardsTests && missingTests.length > 0)
    concerns.push({ code: 'tests_missing', detail: String(missingTests.length) });
  if (newFailures.length > 0) concerns.push({ code: 'new_failures' });
  if (unexplained) concerns.push({ code: 'fails_on_both' });
  for (const { kind, command } of baseChecks)
    if (!projectChecks.some((check) => check.command === command))
      concerns.push({ code: 'check_removed', detail: kind });
  for (const { kind, passesOnBase, passes } of projectChecks)
    if (passesOnBase === null && !passes) concerns.push({ code: 'new_check_fails', detail: kind });
  return concerns;
}

/** One check's results on the base, on the candidate, and on the base's code with the candidate's tests. */
export interface NewTestRun {
  base: CheckResult | null;
  now: CheckResult;
  before: CheckResult;
}

/** Sorts the tests that pass on the candidate by how they do on the base's code. */
export function newTestsOf(runs: readonly NewTestRun[]): NonNullable<Facts['newTests']> {
  const [failBefore, passBefore, notRunBefore] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { base, now, before } of runs) {
    const passing = testsWith(now, 'passed');
    const failed = new Set(surplus(testsWith(before, 'failed'), testsWith(now, 'failed')));
    const passed = new Set(testsWith(before, 'passed'));
    // The run on the base's code is not repeated, so the failure of a flaky test there shows nothing.
    const flaky = new Set([...(base?.flakyTests ?? []), ...now.flakyTests]);
    for (const name of passing) if (failed.has(name) && !flaky.has(name)) failBefore.add(name);
    for (const name of surplus(passing, base ? testsWith(base, 'passed', 'failed') : []))
      if (!failed.has(name)) (passed.has(name) ? passBefore : notRunBefore).add(name);
  }
  return {
    runs: runs.map(({ before }) => ({ command: before.command, passed: !before.failure })),
    failBefore: [...failBefore],
    passBefore: [...passBefore],
    notRunBefore: [...notRunBefore],
  };
}
