import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { listLandings } from '../../../workspace/git/landings.ts';
import { currentBranch, resolveCommit } from '../../../workspace/git/refs.ts';
import { CHECKPOINT_REFS as REFS, snapshotFiles } from '../../../workspace/git/snapshots.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { positionOf } from '../agent/checkpoints.ts';
import type { AgentSession } from '../agent/sessions.ts';

export interface Checkpoint {
  /** For a landed commit, the id of its task. */
  name: string;
  kind: 'landing' | 'named';
  commit: string;
  date: string;
  subject: string;
}

/**
 * The branch with the landed work: the run's branch if the work has not been delivered, and otherwise the
 * user's branch.
 */
export async function workBranch(checkout: Checkout, git: Git): Promise<{ branch: string; tip: string }> {
  const spec = checkout.spec.read();
  const apart = spec && (!spec.deliver || checkout.snapshot.read()?.state.undelivered);
  const own = apart && (await resolveCommit(git, `refs/heads/${spec.branch}`));
  const merged = own && (await git.attempt(['merge-base', '--is-ancestor', own, 'HEAD'])).ok;
  const branch = own && !merged ? spec.branch : await currentBranch(git);
  const tip = branch && (await resolveCommit(git, `refs/heads/${branch}`));
  if (branch && tip) return { branch, tip };
  throw new UserError(
    'The checkout is not on a branch with a commit.',
    'Switch to a branch that has a commit.',
  );
}

/**
 * Lists landed commits and named checkpoints, oldest first. Landed commits are read from the branch, so they
 * stay valid after a rebase.
 */
export async function listCheckpoints(checkout: Checkout): Promise<Checkpoint[]> {
  const git = new Git(checkout.root);
  // A session's checkpoints can be listed even if no branch is checked out.
  const { tip } = await workBranch(checkout, git).catch(() => ({ tip: 'HEAD' }));
  const landings = (await listLandings(git, [tip])).reverse();
  const format = '--format=%(refname:lstrip=3) %(objectname) %(committerdate:iso-strict) %(subject)';
  const named = [...(await git.run(['for-each-ref', format, REFS])).matchAll(/^(\S+) (\S+) (\S+) (.*)$/gm)];
  return [
    ...landings.map(
      ({ taskIds, commit, date, subject }): Checkpoint => ({
        name: taskIds[0] ?? '',
        kind: 'landing',
        commit,
        date,
        subject,
      }),
    ),
    ...named.map(
      ([, name = '', commit = '', date = '', subject = '']): Checkpoint => ({
        name,
        kind: 'named',
        commit,
        date,
        subject,
      }),
    ),
  ].sort((a, b) => Date.parse(a.date) - Date.parse(b.date));
}

/** The current time, in a form that is valid in the name of a ref. */
export const timeName = (): string => new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

/**
 * Gives a commit a name, by default the tip of the branch. Uncommitted files are not part of such a
 * checkpoint, and reverting to it leaves them alone.
 */
export async function createCheckpoint(
  checkout: Checkout,
  wanted = timeName(),
  of?: string | AgentSession,
): Promise<{ name: string; commit: string }> {
  const git = new Git(checkout.root);
  const name = wanted.trim().replace(/\s+/g, '-');
  if (!(await git.attempt(['check-ref-format', REFS + name])).ok)
    throw new UserError(
      `"${oneLine(wanted)}" cannot be the name of a checkpoint.`,
      'Use letters, digits and dashes.',
    );
  const tip =
    typeof of === 'object'
      ? await snapshotFiles(git, positionOf(of))
      : (of ?? (await workBranch(checkout, git)).tip);
  if (!(await git.withoutHooks().attempt(['update-ref', REFS + name, tip, ''])).ok)
    throw new UserError(`There is a checkpoint named ${name} already.`, 'Choose another name.');
  return { name, commit: tip };
}

/** Saves the folder's files as they are now, together with the session's position in its conversation. */
export async function checkpointSession(
  session: AgentSession,
  name: string | undefined,
): Promise<{ name: string; commit: string }> {
  if (!repositoryRoot(session.record.cwd))
    throw new UserError(
      'Checkpoints are stored in git, and this folder is not in a repository.',
      'Run `git init` first.',
    );
  return createCheckpoint(session.checkout, name, session);
}
