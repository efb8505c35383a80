// A pull request can break the set-up or keep the tests from starting, for example with an outdated lockfile. That
// usually stops a run as a fault of the machine. If the pull request's base works, an agent can fix it instead.
import { join } from 'node:path';
import * as z from 'zod';
import { failureSchema } from '../../domain/attempt/schema.ts';
import { text } from '../../domain/schema.ts';
import { JsonFile } from '../../workspace/files.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import { maskStrings } from '../../workspace/secrets/mask.ts';
import { blockingFault } from '../checks/faults/environment.ts';
import type { ArtifactLocation } from '../checks/project-command.ts';
import { storedOrRun } from '../checks/results/reuse.ts';
import { type Revision, revisionOf } from '../checks/revision.ts';
import { SetupFailed, setUp } from '../checks/run-once.ts';
import type { Job, RunContext } from '../context.ts';
import { readBranch } from '../pipeline/branch.ts';

const branchFaultSchema = z.object({
  /** The set-up command or the check that does not work on the branch. */
  command: text,
  excerpt: text,
  failure: failureSchema,
  /** A commit of the pull request's base on which it works. */
  worksOn: text,
});
export type BranchFault = z.infer<typeof branchFaultSchema>;
type Breakage = Omit<BranchFault, 'worksOn'>;

const recordSchema = z.object({ version: z.literal(1), fault: branchFaultSchema.nullable() });

const recordOf = ({ layout }: RunContext, commit: string): JsonFile<z.infer<typeof recordSchema>> =>
  new JsonFile(join(layout.projectCheck(commit), 'branch-fault.json'), recordSchema);

/** What keeps a commit from having any test results, if anything does. */
async function breakageOn(job: Job, commit: string, { owner }: ArtifactLocation): Promise<Breakage | null> {
  const revision = await revisionOf(job.run, commit);
  // Each commit has its own folder, so that one's set-up log does not hold the other's output.
  const folder = job.run.layout.projectCheck(commit);
  const location = { owner: `${owner}/${commit}`, folder, taskId: null, env: {} };
  const tests = revision.checks.find(({ kind }) => kind === 'test');
  try {
    if (!tests) return await setUp(job, location, revision).then(() => null);
    const result = await storedOrRun(job, { ...tests, revision, on: 'base', location });
    const { command, excerpt, failure } = result;
    return failure && blockingFault(job, result, '') ? { command, excerpt, failure } : null;
  } catch (error) {
    if (!(error instanceof SetupFailed)) throw error;
    const { command, excerpt, failure } = error.failed;
    return { command, excerpt, failure };
  }
}

async function findFault(job: Job, commit: string, location: ArtifactLocation): Promise<BranchFault | null> {
  const { run } = job;
  const breakage = await breakageOn(job, commit, location);
  if (!breakage) return null;
  // The base may have been broken where the branch left it, and be fixed in the commit that is being merged.
  for (const name of [(await readBranch(run)).base, run.repair?.round.merge?.commit]) {
    const worksOn = name && (await resolveCommit(run.git, name));
    if (worksOn && worksOn !== commit && !(await breakageOn(job, worksOn, location)))
      return { ...breakage, worksOn };
  }
  return null;
}

/** Null outside a round, if the commit works, and if the base is broken too. `job` must hold the check slot. */
export async function branchFaultOn(
  job: Job,
  commit: string,
  location: ArtifactLocation,
): Promise<BranchFault | null> {
  if (!job.run.repair) return null;
  const file = recordOf(job.run, commit);
  const record = file.read() ?? { version: 1, fault: maskStrings(await findFault(job, commit, location)) };
  file.write(record);
  return record.fault;
}

/** The fault that `branchFaultOn` has found on a commit. */
export function knownBranchFault(run: RunContext, commit: string): BranchFault | null {
  return (run.repair && recordOf(run, commit).read()?.fault) ?? null;
}

/** What to compare work on `commit` with: that commit, or the pull request's base if the commit can have no results. */
export async function comparableWith(
  job: Job,
  commit: string,
  location: ArtifactLocation,
): Promise<Revision> {
  return revisionOf(job.run, (await branchFaultOn(job, commit, location))?.worksOn ?? commit);
}
