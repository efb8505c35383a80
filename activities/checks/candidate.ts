import { tasksOf } from '../../domain/attempt/attempt.ts';
import type { Failure } from '../../domain/attempt/failure.ts';
import { quoteNames } from '../../domain/reporting/text/facts.ts';
import { listed, plural } from '../../domain/text.ts';
import type { CheckResult, Rewrite } from '../../domain/verification/checks/check-result.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import type {
  FailedTask,
  Passed,
  Refused,
  VerificationInput,
} from '../../domain/verification/verification.ts';
import { treeWith } from '../../workspace/git/changes.ts';
import type { Job } from '../context.ts';
import type { CheckRequest } from '../contract.ts';
import { applyCoverageGate, inspectTree } from '../gates/index.ts';
import { measureProof } from '../proof/measure.ts';
import { comparableWith } from '../repair/branch-fault.ts';
import { pinObject } from '../worktrees/pins.ts';
import { environmentFailure, requireBaseUnchanged } from './faults/blame.ts';
import { environmentError, faultOfCommand } from './faults/environment.ts';
import {
  type CheckOptions,
  type ComparedCheck,
  compareProjectChecks,
  resultOnBase,
  runAndStore,
  warnIfFailing,
} from './project-checks.ts';
import { type ArtifactLocation, locationOf, writeFeedback } from './project-command.ts';
import { type Revision, revisionOf } from './revision.ts';
import { candidatesRewrites } from './rewrites.ts';
import { SetupFailed } from './run-once.ts';

/** A task's own check, which has passed on the candidate. */
export interface OwnCheck {
  taskId: string;
  command: string;
  location: ArtifactLocation;
  now: CheckResult;
}

/** A candidate that has passed its checks, with their results. */
export interface CheckedCandidate {
  input: VerificationInput;
  inspection: Inspection;
  location: ArtifactLocation;
  revision: Revision;
  base: Revision;
  taskIds: string[];
  failedTasks: FailedTask[];
  ownChecks: OwnCheck[];
  projectChecks: ComparedCheck[];
}

const refused = (failure: Failure): Refused => ({ kind: 'refused', failure });

/**
 * Runs the checks on a candidate, and measures what they prove. Tracked files that the checks rewrite become
 * part of the candidate, which is then inspected and checked once more.
 */
export async function checkCandidate(
  job: Job,
  { input, inspection }: CheckRequest,
  options: CheckOptions = {},
): Promise<Passed | Refused> {
  try {
    let checked = await runChecks(job, input, inspection, options);
    const rewrites = 'kind' in checked ? [] : await rewritesOf(job, checked);
    if (rewrites.length > 0)
      checked = await runChecks(job, input, await withRewrites(job, input, inspection, rewrites));
    if ('kind' in checked) return checked;
    const results = [...checked.ownChecks, ...checked.projectChecks].map(({ now }) => now);
    const failure = await applyCoverageGate(job, input, checked.inspection, results);
    return failure ? refused(failure) : await measureProof(job, checked);
  } catch (error) {
    return refusalBySetup(job, input, error);
  }
}

/** Runs checks without measuring what they prove. Returns null if they do not refuse the candidate. */
export async function refusalBy(
  job: Job,
  input: VerificationInput,
  inspection: Inspection,
  options: CheckOptions,
): Promise<Refused | null> {
  const checked = await runChecks(job, input, inspection, options).catch((error) =>
    refusalBySetup(job, input, error),
  );
  return 'kind' in checked ? checked : null;
}

/** Any error but a failure of the set-up is thrown again. */
function refusalBySetup(job: Job, input: VerificationInput, error: unknown): Refused {
  if (!(error instanceof SetupFailed)) throw error;
  const fault = faultOfCommand(job, { ...error.failed, timedOut: false }, '');
  if (fault?.kind === 'network') throw environmentError('The set-up command', fault);
  writeFeedback(locationOf(job.run, input.key), error.failed);
  return refused(error.failed.failure);
}

/** The commands come from the run's spec or from the plan at the origin, where no agent can have changed them. */
async function runChecks(
  job: Job,
  input: VerificationInput,
  inspection: Inspection,
  options: CheckOptions = {},
): Promise<CheckedCandidate | Refused> {
  if (inspection.failure) return refused(inspection.failure);
  const { run } = job;
  const location = locationOf(run, input.key);
  const [base, revision] = await Promise.all([
    revisionOf(run, input.base),
    revisionOf(run, inspection.tree, input.base),
  ]);
  const { only, ...repeatOptions } = options;
  const runOwnCheck = async (taskId: string): Promise<OwnCheck | undefined> => {
    const command = (await run.taskAt(input.origin, taskId)).task.verify ?? '';
    if (only !== undefined && command !== only) return undefined;
    const own = { ...location, taskId, env: { ...location.env, RALPH_TASK_ID: taskId } };
    const now = await runAndStore(
      job,
      { ...repeatOptions, kind: 'task', command, revision, on: 'candidate', location: own },
      async () => null,
    );
    return { taskId, command, location: own, now };
  };

  const ownChecks: OwnCheck[] = [];
  const failedTasks: FailedTask[] = [];
  for (const task of tasksOf(input).filter(({ hasOwnCheck }) => hasOwnCheck)) {
    const check = await runOwnCheck(task.id);
    if (!check) continue;
    if (check.now.failure) {
      writeFeedback(check.location, check.now);
      const failure = (await environmentFailure(job, input, base, check)) ?? check.now.failure;
      failedTasks.push({ task, failure });
    } else ownChecks.push(check);
  }
  const taskIds = tasksOf(input).flatMap(({ id }) =>
    failedTasks.some(({ task }) => task.id === id) ? [] : id,
  );
  if (failedTasks[0] && taskIds.length === 0) return refused(failedTasks[0].failure);

  for (const taskId of input.alsoCheck) {
    const now = (await runOwnCheck(taskId))?.now;
    if (!now?.failure) continue;
    writeFeedback(location, now);
    return refused({ ...now.failure, detail: `it breaks the check of ${taskId}` });
  }

  const compared = await comparableWith(job, input.base, location);
  const projectChecks = await compareProjectChecks(
    job,
    {
      base: compared,
      revision,
      on: 'candidate',
      location,
    },
    options,
  );
  for (const check of projectChecks) {
    // A test that only the pull request's base has was removed by the pull request, and not by this work.
    if (check.difference && compared.treeish !== base.treeish) check.difference.missing = [];
    // The work of a merge queue entry ahead is not on the branch yet.
    if (check.base && input.base === input.origin) warnIfFailing(job, check, check.base);
    const failure = regressionIn(check, input, location);
    if (!failure) continue;
    await requireBaseUnchanged(job, check, { revision: compared, location });
    return refused(failure);
  }
  if (only === undefined) run.lastRegression = undefined;
  return { input, inspection, location, revision, base, taskIds, failedTasks, ownChecks, projectChecks };
}

/** Returns the failure if a project check refuses the candidate, and writes the next builder's feedback. */
function regressionIn(
  { kind, base, now, difference }: ComparedCheck,
  { task }: VerificationInput,
  location: ArtifactLocation,
): Failure | null {
  const addsFailingTests = !base && kind === 'test' && !task.hasOwnCheck;
  if (!now.failure || !(difference?.regressed || addsFailingTests)) return null;
  const broken = base?.failure ? (difference?.broken ?? []) : [];
  if (broken.length === 0) {
    writeFeedback(location, now);
    return now.failure;
  }
  writeFeedback(
    location,
    now,
    `Some tests already failed. These passed before your work, and must pass again: ${quoteNames(broken)}.`,
  );
  return { ...now.failure, detail: `it breaks ${plural(broken.length, 'test')} that passed before` };
}

async function rewritesOf(
  job: Job,
  { base, ownChecks, projectChecks }: CheckedCandidate,
): Promise<Rewrite[]> {
  const rewrites: Rewrite[] = [];
  for (const { command, location, now } of ownChecks.filter((check) => check.now.rewrites.length > 0))
    rewrites.push(
      ...candidatesRewrites(
        now,
        await resultOnBase(job, { kind: 'task', command, revision: base, location }),
      ),
    );
  return [...rewrites, ...projectChecks.flatMap((check) => candidatesRewrites(check.now, check.base))];
}

async function withRewrites(
  job: Job,
  input: VerificationInput,
  inspection: Inspection,
  rewrites: readonly Rewrite[],
): Promise<Inspection> {
  const { run } = job;
  const entries = new Map(rewrites.map((rewrite) => [rewrite.path, rewrite]));
  const tree = await treeWith(run.git, inspection.tree, entries);
  await pinObject(run, input.key.sequence, tree);
  const message = `The checks rewrote ${listed([...entries.keys()], 3)}. The new version is checked, and lands with ${input.task.id}.`;
  run.journal.append(`${locationOf(run, input.key).owner}/rewritten/${tree}`, { event: 'notice', message });
  return inspectTree(job, input, tree);
}
