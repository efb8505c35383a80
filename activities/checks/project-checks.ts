import { describeRedBase } from '../../domain/reporting/text/red-base.ts';
import { cheapestFirst } from '../../domain/verification/checks/check-order.ts';
import {
  type CheckResult,
  compareResults,
  type Difference,
  failsAnew,
  failuresIn,
} from '../../domain/verification/checks/check-result.ts';
import type { ProjectCheck } from '../../domain/verification/checks/project-check.ts';
import type { Job, RunContext, SlotContext } from '../context.ts';
import { type CheckRun, type RepeatOptions, resultIdOf } from './check-run.ts';
import { faultOfCheck, unsharedEnvFiles } from './faults/environment.ts';
import type { ArtifactLocation } from './project-command.ts';
import { reuseOrRun, storedOrRun } from './results/reuse.ts';
import type { Revision } from './revision.ts';

/** A project check's results on new code and on its base. */
export interface ComparedCheck extends ProjectCheck {
  /** Both are null if the base has no such check. */
  base: CheckResult | null;
  difference: Difference | null;
  now: CheckResult;
}

export function resultOnBase(job: Job, check: Omit<CheckRun, 'on'>): Promise<CheckResult> {
  return storedOrRun(job, { ...check, on: 'base' });
}

/** Runs a check on a candidate, and stores the result for the tasks that will be built on it. */
export async function runAndStore(
  job: Job,
  check: CheckRun,
  base: () => Promise<CheckResult | null>,
): Promise<CheckResult> {
  const { checkResults } = job.run;
  const id = resultIdOf(check);
  // Do not wait for the base's result while holding the lock. If the base has the same code, it needs the
  // same lock.
  const first = await checkResults.exclusively(id, () => reuseOrRun(job, check, () => false));
  if (!first.failure) return first;
  const result = await reuseOrRun(job, check, async (failed) => failsAnew(await base(), failed));
  if (!checkResults.read(id)) checkResults.write(id, result);
  return result;
}

export interface CheckOptions extends RepeatOptions {
  /** Run only the checks that have this command. */
  only?: string;
}

/** Runs the project's checks on new code, and compares each with the base. Stops at the first regression. */
export async function compareProjectChecks(
  job: Job,
  { base, revision, on, location }: { base: Revision } & Pick<CheckRun, 'revision' | 'on' | 'location'>,
  { only, ...repeatOptions }: CheckOptions = {},
): Promise<ComparedCheck[]> {
  const compared: ComparedCheck[] = [];
  const sameInBase = (check: ProjectCheck): ProjectCheck | undefined =>
    base.checks.find(({ kind, command }) => kind === check.kind && command === check.command);
  const readStored = (check: ProjectCheck): CheckResult | null | undefined =>
    sameInBase(check) && job.run.checkResults.read(resultIdOf({ ...check, revision: base, location }));
  for (const check of cheapestFirst(revision.checks, readStored)) {
    if (only !== undefined && check.command !== only) continue;
    const onBase = async (): Promise<CheckResult | null> =>
      sameInBase(check) ? resultOnBase(job, { ...check, revision: base, location }) : null;
    const stored = readStored(check);
    // A failure is expected if the base has it too, and no reviewer has to compare the two outputs.
    const isExpected = (result: CheckResult): boolean =>
      !!stored?.failure &&
      (check.kind !== 'test' || (!failsAnew(stored, result) && !compareResults(stored, result).unexplained));
    const now = await runAndStore(
      job,
      { ...check, ...repeatOptions, revision, on, location, isExpected, baseResult: stored },
      onBase,
    );
    const before = await onBase();
    const difference = before && compareResults(before, now);
    compared.push({ ...check, base: before, now, difference });
    if (difference?.regressed) break;
  }
  return compared;
}

/** Tells the user, once for each set of failures, that a check fails on the branch through no task's fault. */
export function warnIfFailing(context: SlotContext, check: ProjectCheck, result: CheckResult): void {
  if (!result.failure) return;
  const { journal, spec } = context.run;
  const branch = spec.startBranch ?? spec.branch;
  const message = describeRedBase(check, result, {
    branch,
    reviewEnabled: spec.reviewEnabled,
    fault: faultOfCheck(context, result, ''),
    envFiles: unsharedEnvFiles(context),
  });
  journal.append(`red/${message}`, { event: 'warning', type: 'red', message });
}

/** The project's checks that are known to fail on a revision. */
export function knownToFail(
  { checkResults }: RunContext,
  revision: Revision,
  location: ArtifactLocation,
): (ProjectCheck & { tests: string[] })[] {
  return revision.checks.flatMap((check) => {
    const result = checkResults.read(resultIdOf({ ...check, revision, location }));
    return result?.failure ? { ...check, tests: failuresIn(result) } : [];
  });
}
