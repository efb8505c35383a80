// Finds out whether a check that fails on a candidate fails because of the machine, by running it on the base.
import { type Failure, failure } from '../../../domain/attempt/failure.ts';
import { UserError } from '../../../domain/errors.ts';
import {
  describeFault,
  describeUnsharedFiles,
  remedyFor,
} from '../../../domain/reporting/text/environment.ts';
import { oneLine } from '../../../domain/text.ts';
import { type CheckResult, compareResults } from '../../../domain/verification/checks/check-result.ts';
import { failureLines } from '../../../domain/verification/checks/excerpt.ts';
import type { VerificationInput } from '../../../domain/verification/verification.ts';
import type { Job } from '../../context.ts';
import type { OwnCheck } from '../candidate.ts';
import type { CheckRun } from '../check-run.ts';
import { discardCheckWorktree } from '../check-slot.ts';
import { type ComparedCheck, resultOnBase } from '../project-checks.ts';
import type { Revision } from '../revision.ts';
import { runCheck } from '../run-check.ts';
import { blockingFaultOfTask, environmentError, newFaultOfCheck, unsharedEnvFiles } from './environment.ts';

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

/**
 * Throws if a project check now fails on the base too, as it does once a database has stopped. The base is checked
 * again only if the output points to the machine, or if the work checked before this failed in the same way.
 */
export async function requireBaseUnchanged(
  job: Job,
  { kind, command, base, now }: ComparedCheck,
  target: Pick<CheckRun, 'revision' | 'location'>,
): Promise<void> {
  const { run } = job;
  const signature = now.failure?.signature;
  const { owner } = target.location;
  const last = run.lastRegression;
  const isRepeated = !!last && last.signature === signature && last.owner !== owner;
  run.lastRegression = { signature, owner };
  // A candidate that times out is usually at fault itself, so the base is not checked again.
  if (!base || now.timedOut || !(isRepeated || newFaultOfCheck(job, now))) return;
  const regressed = (result: CheckResult): boolean => compareResults(base, result).regressed;
  const checkBase = (): Promise<CheckResult> =>
    runCheck(job, { ...target, kind, command, on: 'base' }, regressed);
  let again = await checkBase();
  if (regressed(again) && !newFaultOfCheck(job, again)) {
    // An earlier check may have damaged the installed packages, which needs no person.
    await discardCheckWorktree(job);
    again = await checkBase();
  }
  if (!regressed(again)) return;
  const subject = `The ${kind} check now fails on code that passed it before.`;
  const fault = newFaultOfCheck(job, again);
  if (fault) throw environmentError(`${subject} It`, fault);
  throw new UserError(
    `${subject} Its output says: ${oneLine(failureLines(again.excerpt).join(' '), 400)}`,
    'Fix what has changed on this machine, or in a service that the check uses. Then run `ralph run`.',
  );
}
