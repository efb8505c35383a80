// Finds out whether a check that fails on a candidate fails because of the machine, by running it on the base.
import { type Failure, failure } from '../../domain/attempt/failure.ts';
import { describeFault, describeUnsharedFiles, remedyFor } from '../../domain/reporting/environment-text.ts';
import { compareResults } from '../../domain/verification/check-result.ts';
import type { VerificationInput } from '../../domain/verification/verification.ts';
import type { Job } from '../context.ts';
import type { OwnCheck } from './candidate.ts';
import { blockingFaultOfTask, environmentError, faultOfCheck, unsharedEnvFiles } from './environment.ts';
import { type ComparedCheck, resultOnBase } from './project-checks.ts';
import type { Revision } from './revision.ts';
import { type CheckRun, runCheck } from './run-check.ts';

/** Returns a failure if a task's own check has the same environment fault with the work and without it. */
export async function environmentFailure(
  job: Job,
  { origin }: VerificationInput,
  base: Revision,
  { taskId, command, location, now }: OwnCheck,
): Promise<Failure | undefined> {
  const { task } = await job.run.taskAt(origin, taskId);
  const fault = blockingFaultOfTask(job, now, task);
  if (!fault) {
    const hint = describeUnsharedFiles(unsharedEnvFiles(job));
    if (hint) job.run.journal.append('unshared-env-files', { event: 'notice', message: hint });
    return undefined;
  }
  const before = await resultOnBase(job, { kind: 'task', command, revision: base, location });
  const onBase = blockingFaultOfTask(job, before, task);
  if (onBase?.kind !== fault.kind || onBase.name !== fault.name) return undefined;
  return failure('environment', `the task's check ${describeFault(fault)}. ${remedyFor(fault)}`);
}

/** Throws if a project check now fails on the base too, as it does once a database has stopped. */
export async function requireBaseUnchanged(
  job: Job,
  { kind, command, base, now }: ComparedCheck,
  target: Pick<CheckRun, 'revision' | 'location'>,
): Promise<void> {
  // A candidate that hangs is usually at fault itself, and is not worth a further run of the check.
  if (!base || now.timedOut || !faultOfCheck(job, now, '')) return;
  const again = await runCheck(job, { ...target, kind, command, on: 'base' }, () => false);
  const fault = compareResults(base, again).regressed && faultOfCheck(job, again, '');
  if (fault) throw environmentError(`The ${kind} check now fails on code that passed it before. It`, fault);
}
