// Runs a check on a tree that mixes a candidate with its base.
import { parse } from 'node:path';
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import type { IsUnexpected } from '../../domain/verification/checks/flakiness.ts';
import { unaffectedFiles, withLeftOutFiles } from '../../domain/verification/checks/test-selection.ts';
import { isDocumentation } from '../../domain/verification/test-guard/layout.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { splitFields } from '../../workspace/git/paths.ts';
import { guardedKind } from '../../workspace/toolchains/index.ts';
import type { CheckedCandidate } from '../checks/candidate.ts';
import type { CheckRun } from '../checks/check-run.ts';
import { resultOnBase } from '../checks/project-checks.ts';
import { reuseOrRun } from '../checks/results/reuse.ts';
import { revisionOf } from '../checks/revision.ts';
import { SetupFailed } from '../checks/run-once.ts';
import type { Job } from '../context.ts';
import { pinObject } from '../worktrees/pins.ts';

interface MixedRun extends Pick<CheckRun, 'kind' | 'command' | 'location' | 'on'> {
  tree: string;
  isUnexpected?: IsUnexpected;
  /** The check's results on the base and on the candidate. Without them, every test runs. */
  known?: { base: CheckResult | null; now: CheckResult };
}

/** Returns null if the tree cannot be set up. */
export async function runOnMixedTree(
  job: Job,
  checked: CheckedCandidate,
  { tree, isUnexpected, known, ...check }: MixedRun,
): Promise<CheckResult | null> {
  const { input, base } = checked;
  const revision = await revisionOf(job.run, tree, input.base);
  // If the work changes only tests, then each mixed tree is the base or the candidate itself.
  if (check.on === 'base_tests' && revision.codeId === base.codeId)
    return resultOnBase(job, { ...check, revision: base }).catch((error) =>
      error instanceof SetupFailed ? null : Promise.reject(error),
    );
  if (known && revision.codeId === checked.revision.codeId) return known.now;
  if (tree !== input.candidate.tree) await pinObject(job.run, input.key.sequence, tree);
  const leftOut = known?.base ? await filesToLeaveOut(job, checked, known.base, known.now) : [];
  try {
    if (known && leftOut.length > 0) {
      const completed = (partial: CheckResult): CheckResult | null => withLeftOutFiles(partial, known.now);
      const partial = await reuseOrRun(job, { ...check, revision, leftOut }, (result) => {
        const whole = completed(result);
        return !!whole && (isUnexpected?.(whole) ?? true);
      });
      const whole = completed(partial);
      if (whole) return whole;
    }
    return await reuseOrRun(job, { ...check, revision }, isUnexpected);
  } catch (error) {
    if (error instanceof SetupFailed) return null;
    throw error;
  }
}

async function filesToLeaveOut(
  job: Job,
  { input, inspection }: CheckedCandidate,
  base: CheckResult,
  now: CheckResult,
): Promise<string[]> {
  const edited = (await changesBetween(job.run.git, input.base, inspection.tree))
    .filter(({ path, kind }) => kind !== 'added' && ['test', 'snapshot'].includes(guardedKind(path) ?? ''))
    .map(({ path }) => path);
  const files = unaffectedFiles(base, now, edited).filter((path) => guardedKind(path) === 'test');
  return files.length > 0 && (await standAlone(job, input.base, edited)) ? files : [];
}

/** Whether no other code mentions these test files, as it would to import a helper from one. */
async function standAlone({ run }: Job, commit: string, paths: readonly string[]): Promise<boolean> {
  if (paths.length === 0) return true;
  const patterns = paths.flatMap((path) => ['-e', parse(path).name]);
  const { stdout, stderr } = await run.git.attempt(['grep', '-IlzF', ...patterns, commit, '--']);
  const mentioning = splitFields(stdout).map((entry) => entry.slice(commit.length + 1));
  const isHarmless = (path: string): boolean =>
    paths.includes(path) || isDocumentation(path) || run.isBookkeeping(path);
  return stderr === '' && mentioning.every(isHarmless);
}
