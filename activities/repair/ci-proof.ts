import { type Failure, failure, type ReviewReason } from '../../domain/attempt/failure.ts';
import { describeReviewReason } from '../../domain/reporting/text/failure.ts';
import { CI_REPAIR_ADVICE, stillReproduces, weakensChecks } from '../../domain/verification/ci-repair.ts';
import { replaceFile } from '../../workspace/files.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import type { CheckedCandidate } from '../checks/candidate.ts';
import { resultOnBase } from '../checks/project-checks.ts';
import { feedbackFile, writeFeedback } from '../checks/project-command.ts';
import { revisionOf } from '../checks/revision.ts';
import { SetupFailed } from '../checks/run-once.ts';
import type { Job } from '../context.ts';
import { readBranch } from '../pipeline/branch.ts';

async function remainingFailure(
  job: Job,
  { input, location, projectChecks }: CheckedCandidate,
): Promise<Failure | null> {
  const { run } = job;
  const failing = projectChecks.filter(({ now }) => now.failure);
  if (failing.length === 0) return null;
  const fork = await resolveCommit(run.git, (await readBranch(run)).base);
  const revision = fork ? await revisionOf(run, fork) : undefined;
  const log = run.repair?.task(input.task.id)?.description ?? '';
  for (const { kind, command, now } of failing) {
    const onTarget = revision?.checks.some((check) => check.command === command)
      ? await resultOnBase(job, { kind, command, revision, location }).catch((error) =>
          error instanceof SetupFailed ? null : Promise.reject(error),
        )
      : null;
    if (!stillReproduces(now, onTarget, log)) continue;
    writeFeedback(
      location,
      now,
      'This check fails on the branch as it does in CI, and must pass after the repair.',
    );
    return now.failure;
  }
  return null;
}

/** Why the results of its checks refuse a repair of a CI failure, if they do. */
export async function refusalOfCiRepair(
  job: Job,
  checked: CheckedCandidate,
  concerns: readonly ReviewReason[],
): Promise<Failure | null> {
  const { inspection, location } = checked;
  const weakened = concerns.find((concern) => weakensChecks(concern, checked.projectChecks));
  if (!weakened && !inspection.changesCheckSettings) return remainingFailure(job, checked);
  const reason = weakened
    ? describeReviewReason(weakened)
    : 'it changes the settings or scripts of the checks';
  replaceFile(feedbackFile(location.folder, location.taskId), `${reason}\n${CI_REPAIR_ADVICE}\n`);
  return failure('gate', reason);
}
