// When a reviewer's approval still holds for the same work on other code.
import type { ReviewReason } from '../../attempt/failure.ts';
import type { Review } from './review.ts';

/**
 * With these reasons, the reviewer judged the checks' results on one particular base, so the approval does
 * not carry over to another base.
 */
const ABOUT_THE_BASE: readonly ReviewReason['code'][] = [
  'tests_missing',
  'new_failures',
  'fails_on_both',
  'new_check_fails',
  'no_changes',
];

export interface Difference {
  /** The files in which the reviewed code differed from the work's origin: the work, and the work merged ahead of it. */
  reviewed: readonly string[];
  /** The files in which the code differs now from the reviewed code. */
  changedSince: readonly string[];
}

/**
 * Whether all that has changed since a review is unrelated to the work. Work that was merged ahead and has not
 * landed counts as related, because the reviewer may have relied on it.
 */
export function isUnrelated(
  { reviewed, changedSince }: Difference,
  { criteria = [], findings }: Review,
  reasons: readonly ReviewReason[],
): boolean {
  if (changedSince.length === 0) return true;
  if (reasons.some(({ code }) => ABOUT_THE_BASE.includes(code))) return false;
  const cited = [...criteria.map(({ evidence }) => evidence), ...findings.map(({ file }) => file)].join('\n');
  const seen = new Set(reviewed);
  return !changedSince.some((path) => seen.has(path) || cited.includes(path));
}
