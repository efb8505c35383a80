import { UserError } from '../../../domain/errors.ts';
import type { Repair } from '../../../domain/pipeline/repair.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { fetchBranch, fetchCommit } from '../../../workspace/git/fetch.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { chooseRemote } from '../../../workspace/git/remotes.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** Refuses a named run that has no branch of its own, and a branch on which another run is at work. */
export function requireOwnBranch(checkout: Checkout, { branch }: RunOptions): void {
  if (checkout.name && branch === undefined)
    throw new UserError(
      `The run ${checkout.name} has no branch of its own.`,
      'Give it one with the option `branch`.',
    );
  if (checkout.isSideJob) return;
  const other = [checkout.main, ...checkout.namedRuns].find(
    ({ id, spec, snapshot }) =>
      id !== checkout.id && spec.read()?.branch === branch && snapshot.read()?.state.stopReason === null,
  );
  if (other)
    throw new UserError(
      `Another run is at work on ${branch}.`,
      `Wait for it, or end it with \`ralph stop${other.name ? ` --run ${other.name}` : ''}\`.`,
    );
}

async function startOfRound(
  git: Git,
  { head }: Repair,
  base: string | undefined,
  configuredRemote: string | null,
): Promise<string> {
  if (!(await fetchCommit(git, head)))
    throw new UserError(
      `The branch ${oneLine(head.branch)} no longer has the commit ${head.commit.slice(0, 7)}.`,
      'Start a new round of work from its tip.',
    );
  // Fetch the pull request's base, because a check that fails on its branch is compared with the base.
  const remote = base && (await chooseRemote(git, configuredRemote, base));
  if (remote) await fetchBranch(git, remote, base);
  return head.commit;
}

/**
 * The commit at which a new branch starts, if that is not the checkout's HEAD. A named pipeline starts at the
 * remote's tip of its base, so that it takes along none of the user's own work.
 */
export async function chooseStartCommit(
  git: Git,
  { name, branch, job }: RunOptions,
  configuredRemote: string | null,
): Promise<string | undefined> {
  if (job?.repair) return startOfRound(git, job.repair, job.base, configuredRemote);
  if (name !== undefined && job && !job.base)
    throw new UserError(`The run ${name} has no branch to start from.`, 'Name one with the option `base`.');
  if (!job?.base) return undefined;
  const base = oneLine(job.base);
  if (name === undefined) {
    if (await resolveCommit(git, job.base)) return undefined;
    throw new UserError(`There is no branch ${base} with a commit.`, 'Check the name given to --base.');
  }
  if (await resolveCommit(git, `refs/heads/${branch}`)) return undefined;
  const remote = await chooseRemote(git, configuredRemote, job.base);
  if (!remote)
    throw new UserError(`There is no remote to fetch ${base} from.`, 'Add one with `git remote add`.');
  const tip = await fetchBranch(git, remote, job.base);
  if (tip) return tip;
  throw new UserError(`${remote} has no branch ${base}.`, 'Push it, or check the name given to --base.');
}
