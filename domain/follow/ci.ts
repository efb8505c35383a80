import type { CiCheck } from '../forge/forge.ts';
import { listed, oneLine } from '../text.ts';
import type { FollowState } from './state.ts';

/** The combined result of a commit's CI checks. */
export interface Ci {
  /** `none`: no check has reported, or all were skipped. That is never a pass. */
  result: 'none' | 'pending' | 'needs_person' | 'failed' | 'passed';
  /** The checks that decide the result, unless it is `passed`. */
  checks: CiCheck[];
  /** Changes when a check appears, ends or is run again. */
  signature: string;
}

/** A build matrix can have hundreds of jobs, and the workflow's history must stay small. */
const CHECKS_KEPT = 50;

export function summariseCi(all: readonly CiCheck[]): Ci {
  const having = (wanted: CiCheck['result']): CiCheck[] =>
    all.filter(({ result }) => result === wanted).sort((a, b) => (a.name < b.name ? -1 : 1));
  const result = (['pending', 'needs_person', 'failed', 'passed'] as const).find(
    (one) => having(one).length > 0,
  );
  const checks = result && result !== 'passed' ? having(result).slice(0, CHECKS_KEPT) : [];
  const signature = [result, all.length, ...checks.map(({ attemptId }) => attemptId)].join(' ');
  return { result: result ?? 'none', checks, signature };
}

export const namesOf = (checks: readonly CiCheck[]): string =>
  listed(checks.map(({ name }) => oneLine(name, 80)));

/** Splits a commit's failures by whether the same check fails on the commit that it is compared with. */
export function compareFailures(ci: Ci, other: Ci | null): { own: CiCheck[]; shared: CiCheck[] } {
  const failsThere = ({ name }: CiCheck): boolean =>
    other?.result === 'failed' && other.checks.some((check) => check.name === name);
  return { own: ci.checks.filter((check) => !failsThere(check)), shared: ci.checks.filter(failsThere) };
}

/** The failures to run again, or `waiting` if the forge has not started a rerun yet. Each check is rerun once. */
export function rerunsDue(
  failed: readonly CiCheck[],
  { reruns }: FollowState,
  now: number,
): CiCheck[] | 'waiting' {
  const asked = ({ name }: CiCheck) => reruns.find((rerun) => rerun.name === name);
  const notStarted = (check: CiCheck): boolean =>
    asked(check)?.attemptId === check.attemptId && now < (asked(check)?.until ?? 0);
  if (failed.some(notStarted)) return 'waiting';
  return failed.filter((check) => check.rerunId !== null && !check.wasRerun && !asked(check));
}
