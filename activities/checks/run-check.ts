// Runs a check, and repeats it to tell a flaky failure from a real one.
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import {
  failAlike,
  flakyFailuresIn,
  type IsUnexpected,
  isProbablyFlaky,
  needsRepeat,
} from '../../domain/verification/checks/flakiness.ts';
import type { Job } from '../context.ts';
import type { CheckRun } from './check-run.ts';
import { resultIdOf, runsAfterBuild, withProjectsKind } from './check-run.ts';
import { combine, runOnce } from './run-once.ts';

export class RepeatPostponed extends Error {
  constructor(
    readonly command: string,
    readonly resultId: string,
  ) {
    super(`The check failed once: ${command}`);
  }
}

/**
 * Runs a check in a clean checkout, and repeats it if its failure `isUnexpected`. Tests run after the project's
 * build, as they do in CI. Other checks get the build only when they are repeated, because most need none.
 */
export async function runCheck(
  job: Job,
  given: CheckRun,
  isUnexpected: IsUnexpected = ({ failure }) => !!failure,
): Promise<CheckResult> {
  const { flakyFailures } = job.run;
  const check = withProjectsKind(given);
  let result = await runOnce(job, check, 1, null);
  const known = (): Set<string> => flakyFailures.names();
  // A check that failed without the build may only need the build.
  const repeatAddsBuild = runsAfterBuild(check, true) && !result.afterBuild;
  const isRepeat = !repeatAddsBuild && !!check.failedMerged && failAlike(check.failedMerged, result);
  for (let runs = isRepeat ? 2 : 1; await needsRepeat(result, runs, isUnexpected, known); runs++) {
    const mayPostpone = runs === 1 && check.postponesRepeat && !repeatAddsBuild;
    if (mayPostpone && !(await isProbablyFlaky(result, isUnexpected, known())))
      throw new RepeatPostponed(check.command, resultIdOf(check));
    const earlier = result;
    result = combine(earlier, await runOnce(job, check, runs + 1, earlier));
    flakyFailures.add(flakyFailuresIn(earlier, result));
  }
  return result;
}
