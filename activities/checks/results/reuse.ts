// Avoids running a check again on the same code.
import { copyFileSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CheckResult } from '../../../domain/verification/checks/check-result.ts';
import type { IsUnexpected } from '../../../domain/verification/checks/flakiness.ts';
import { makeFolder } from '../../../workspace/files.ts';
import type { Job } from '../../context.ts';
import { readBuildNotesIn } from '../../worktrees/build-notes.ts';
import type { CheckRun } from '../check-run.ts';
import { resultIdOf, runsAfterBuild, withProjectsKind } from '../check-run.ts';
import type { ArtifactLocation } from '../project-command.ts';
import { runCheck } from '../run-check.ts';
import { freeLogName, recordFile, report } from './records.ts';

/** Like `runCheck`, but a check that has passed on the same code is not run again. */
export async function reuseOrRun(
  job: Job,
  check: CheckRun,
  isUnexpected?: IsUnexpected,
): Promise<CheckResult> {
  const reused = reusePass(job, withProjectsKind(check));
  const result = reused ?? (await runCheck(job, check, isUnexpected));
  if (!result.failure) job.run.checkResults.write(resultIdOf(check), result);
  return result;
}

/** A result of this run, or else of an interrupted attempt of an earlier run that this attempt continues. */
function storedResult({ run }: Job, id: string, { folder }: ArtifactLocation): CheckResult | null {
  const own = run.checkResults.read(id);
  if (own) return own;
  const runIds = readBuildNotesIn(folder).continues.map((attempt) => dirname(attempt));
  return runIds.flatMap((runId) => run.checkResults.readInEarlierRun(id, runId) ?? []).at(-1) ?? null;
}

/** Reports a stored pass as this attempt's result, with a copy of its log for the evidence. */
function reusePass(job: Job, check: CheckRun): CheckResult | null {
  const { kind, location } = check;
  const id = resultIdOf(check);
  const result = storedResult(job, id, location);
  if (!result?.run || result.failure || !existsSync(result.run.log)) return null;
  // A script that a task's check calls may read the task's id.
  if (kind === 'task' && result.run.taskId !== location.taskId) return null;
  if (result.afterBuild && !runsAfterBuild(check, true)) return null;
  const file = recordFile(job.slot, id);
  if (file.read()) return result;
  const name = freeLogName(check);
  const log = join(location.folder, `${name}.log`);
  makeFolder(location.folder);
  copyFileSync(result.run.log, log);
  report(job, check, { result, merged: result, id, log, repeated: false, reused: true });
  file.write({ name, result });
  return result;
}

/** Returns the stored result of a check, or else runs the check and stores its result. */
export function storedOrRun(job: Job, check: CheckRun): Promise<CheckResult> {
  const { checkResults } = job.run;
  const id = resultIdOf(check);
  return checkResults.exclusively(id, async () => {
    job.signal.throwIfAborted();
    const stored = checkResults.read(id);
    if (stored) return stored;
    const result = await runCheck(job, check);
    checkResults.write(id, result);
    return result;
  });
}
