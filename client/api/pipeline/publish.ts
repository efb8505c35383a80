import { UserError } from '../../../domain/errors.ts';
import { reviewObjects } from '../../../domain/pipeline/pipeline.ts';
import { describeObjection } from '../../../domain/reporting/text/pipeline.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { sendCommands } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { listPipelines } from './records.ts';
import { branchJob } from './single-phase.ts';

export interface PublishOptions {
  branch?: string;
  base?: string;
  /** Publish even if the branch's last review objects. */
  force?: boolean;
  prPerParent?: boolean;
}

export type PublishStep =
  /** The branch's last review objects, and nothing was done. */
  | { kind: 'refused'; objection: string; reviewId: string | undefined }
  /** The caller publishes the branch by starting a run with these options. */
  | { kind: 'start'; options: RunOptions }
  /** The branch's own pipeline was resumed at the time `since`, and publishes the branch. */
  | { kind: 'resumed'; since: string };

/** Decides how a branch gets pushed and its pull request opened, and resumes its pipeline if it has one. */
export async function beginPublishing(
  checkout: Checkout,
  cwd: string,
  say: Say,
  { branch, base, force, prPerParent }: PublishOptions,
): Promise<PublishStep> {
  const options = await branchJob(checkout, cwd, 'scm', { branch, base });
  const { head } = options.job;
  const { pipeline, stopReason } =
    (head === checkout.spec.read()?.branch && checkout.snapshot.read()?.state) || {};
  const reviewed = listPipelines(checkout, cwd).findLast((record) => record.review && record.branch === head);
  const objected = reviewed?.review && reviewObjects(reviewed.review) && describeObjection(reviewed.review);
  if (pipeline && stopReason === null)
    throw new UserError("That branch's pipeline is still running.", 'Watch it with `ralph attach`.');
  if (objected && !force) return { kind: 'refused', objection: objected, reviewId: reviewed?.id };
  if (!pipeline || !stopReason || (!pipeline.review && !pipeline.unfinished) || prPerParent || base) {
    // Publishing runs no agent. The placeholder command lets it work where no agent is installed.
    const job = { ...options.job, ...(prPerParent && { prPerParent }) };
    return { kind: 'start', options: { ...options, agentCommand: 'true', job } };
  }

  // The pipeline publishes its own branch, because it has the findings and the cost for the pull request.
  const spec = checkout.spec.read();
  if (spec?.options.job && force)
    checkout.spec.write({ ...spec, options: { ...spec.options, job: { ...spec.options.job, force } } });
  const since = new Date().toISOString();
  const atGate =
    stopReason.reason === 'approval' || (stopReason.reason === 'held' && pipeline.phase === 'review');
  await sendCommands(checkout, say, [{ kind: atGate ? 'proceed' : 'wake' }, { kind: 'resume' }]);
  return { kind: 'resumed', since };
}
