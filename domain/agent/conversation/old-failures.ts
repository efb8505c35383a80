// Decides whether failing checks are the agent's to fix, by comparing them with their run before the request.
import { listed, oneLine, plural } from '../../text.ts';
import { surplus } from '../../verification/checks/check-result.ts';
import type { CheckSummary } from './entries.ts';

/** A request such as "fix the failing tests" or "make the build pass". */
const ASKS_FOR_PASSING_CHECKS =
  /\b(?:fix|repair|fail\w*|broken|red)\b(?:\W+\w+){0,3}\W+(?:tests?|specs?|checks?|suite|build|ci)\b|\b(?:tests?|specs?|checks?|suite|build|ci)\b(?:\W+\w+){0,3}\W+(?:pass\w*|fail\w*|green|broken|red)\b/i;

/** Whether the checks fail now only as they did before. Without the names of tests, their outputs are compared. */
export function failsOnlyAsBefore(before: CheckSummary | undefined, now: CheckSummary): boolean {
  if (!before || before.passed || now.passed || before.command !== now.command || !now.digest) return false;
  if (now.failures.length === 0) return now.digest === before.digest;
  // If fewer tests ran, the run may have ended before a new failure.
  return surplus(now.failures, before.failures).length === 0 && now.tests >= before.tests;
}

/**
 * Whether the old failures may be what the user wants fixed. `isConfigured` means that the user chose the check,
 * which can then be the goal itself.
 */
export function mayBeTheGoal({ failures }: CheckSummary, request: string, isConfigured: boolean): boolean {
  if (ASKS_FOR_PASSING_CHECKS.test(request)) return true;
  if (failures.length === 0) return isConfigured;
  const titles = failures.map((name) => name.split(' > ').at(-1)?.toLowerCase() ?? '');
  return titles.some((title) => title.length >= 8 && request.toLowerCase().includes(title));
}

const named = (tests: readonly string[]): string =>
  listed(
    tests.map((name) => oneLine(name, 100)),
    5,
  );

/** Says which of the present failures are old, or returns undefined if none is. */
export function describeOldFailures(before: CheckSummary | undefined, now: CheckSummary): string | undefined {
  const added = surplus(now.failures, before?.failures ?? []);
  const old = surplus(now.failures, added);
  if (old.length === 0)
    return failsOnlyAsBefore(before, now)
      ? 'The checks failed in the same way before this request.'
      : undefined;
  const news = added.length > 0 ? ` New failures: ${named(added)}.` : '';
  return `${plural(old.length, 'test')} already failed before this request: ${named(old)}.${news}`;
}
