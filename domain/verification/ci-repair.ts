// The rules for a repair of a CI failure. No reviewer can overrule them, since the easiest way to make CI pass
// is to make it check less.
import type { ReviewReason } from '../attempt/failure.ts';
import { type CheckResult, failsAnew, failuresIn, surplus, testsWith } from './checks/check-result.ts';

export const CI_REPAIR_ADVICE =
  'A CI repair may add tests, but may not remove, skip or change what existing tests check, or change how the checks run. Put those files back and fix the code, or say that the task is blocked.';

/** Whether this reason for a review shows that the work weakens the checks. */
export function weakensChecks(
  { code }: ReviewReason,
  checks: readonly { base: CheckResult | null; now: CheckResult }[],
): boolean {
  if (code !== 'tests_missing') return code === 'fails_with_base_tests' || code === 'check_removed';
  // Compare counts instead of names, because a test's name may hold a date or a random number.
  return checks.some(({ base, now }) => {
    if (!base) return false;
    const [before, after] = [testsWith(base, 'passed', 'failed'), testsWith(now, 'passed', 'failed')];
    return after.length < before.length || surplus(testsWith(base, 'failed'), after).length > 0;
  });
}

/**
 * Whether a local check still shows CI's failure. `onTarget` is the check's result on the commit where the
 * branch left the pull request's base. A test that fails there too is ignored, unless CI's log names it.
 */
export function stillReproduces(now: CheckResult, onTarget: CheckResult | null, log: string): boolean {
  if (!now.failure) return false;
  const isInLog = (name: string): boolean => log.includes(name.split(' > ').at(-1) ?? name);
  return failsAnew(onTarget, now) || failuresIn(now).some(isInLog);
}
