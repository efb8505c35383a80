import { buildTimingOf } from './build-timing.ts';
import type { CheckResult } from './check-result.ts';
import type { CheckKind } from './project-check.ts';

/** Checks that take less than this count as equally cheap. */
const QUICK_MS = 5000;

/** Grows by one each time a duration doubles, so that small differences between runs do not change the order. */
const costOf = (durationMs: number): number =>
  durationMs < QUICK_MS ? 0 : 1 + Math.floor(Math.log2(durationMs / QUICK_MS));

/**
 * Sorts checks by how long each took on the base, so that a failure is found early. The build and the checks
 * that need it stay together, with the build first, so that a broken build is not reported as their failure.
 */
export function cheapestFirst<Check extends { kind: CheckKind }>(
  checks: readonly Check[],
  onBase: (check: Check) => Pick<CheckResult, 'failure' | 'afterBuild' | 'run'> | null | undefined,
): Check[] {
  const timed = checks.map((check) => {
    const result = onBase(check);
    const needsBuild = buildTimingOf(check.kind, result) === 'always';
    return { check, needsBuild, durationMs: result?.run?.durationMs ?? 0 };
  });
  const cost = (group: typeof timed): number => costOf(group.reduce((sum, one) => sum + one.durationMs, 0));
  const build = timed.filter(({ check }) => check.kind === 'build');
  const afterBuild = timed.filter(({ needsBuild }) => needsBuild && build.length > 0);
  const withBuild = [...build, ...afterBuild.toSorted((a, b) => cost([a]) - cost([b]))];
  return [...timed.filter((one) => !withBuild.includes(one)).map((one) => [one]), withBuild]
    .toSorted((a, b) => cost(a) - cost(b))
    .flatMap((group) => group.map(({ check }) => check));
}
