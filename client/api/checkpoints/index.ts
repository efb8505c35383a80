import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import {
  leftOutOf,
  CHECKPOINT_REFS as REFS,
  snapshotFiles,
} from '../../../workspace/git/checkout/snapshots.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch, resolveCommit } from '../../../workspace/git/refs.ts';
import { allLandings } from '../../../workspace/store/all-landings.ts';
import { saveSecretFiles } from '../../../workspace/store/changes/secret-files.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { checkpointsOfSessionsIn, positionOf, timeName } from '../agent/checkpoints.ts';
import type { AgentSession } from '../agent/sessions.ts';

export interface Checkpoint {
  /** For a landed commit, the id of its task. */
  name: string;
  /** A `request` checkpoint is the state before a request to `ralph agent`. */
  kind: 'landing' | 'named' | 'request';
  /** Null for a session's checkpoint that is stored only in RALPH_HOME. */
  commit: string | null;
  date: string;
  subject: string;
}

export type GitCheckpoint = Checkpoint & { commit: string };

const byDate = (a: Checkpoint, b: Checkpoint): number => Date.parse(a.date) - Date.parse(b.date);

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
export async function checkpointsInGit(checkout: Checkout): Promise<GitCheckpoint[]> {
  const git = new Git(checkout.root);
  // A session's checkpoints can be listed even if no branch is checked out.
  const { tip } = await workBranch(checkout, git).catch(() => ({ tip: 'HEAD' }));
  const landings = (await resolveCommit(git, tip)) ? (await allLandings(checkout, [tip])).reverse() : [];
  const format = '--format=%(refname:lstrip=3) %(objectname) %(committerdate:iso-strict) %(subject)';
  const named = [...(await git.run(['for-each-ref', format, REFS])).matchAll(/^(\S+) (\S+) (\S+) (.*)$/gm)];
  return [
    ...landings.map(
      ({ taskIds, commit, date, subject }): GitCheckpoint => ({
        name: taskIds[0] ?? '',
        kind: 'landing',
        commit,
        date,
        subject,
      }),
    ),
    ...named.map(
      ([, name = '', commit = '', date = '', subject = '']): GitCheckpoint => ({
        name,
        kind: 'named',
        commit,
        date,
        subject,
      }),
    ),
  ].sort(byDate);
}

/** Lists the checkpoints in git and those of sessions, oldest first. The folder need not be a repository. */
export async function listCheckpoints(checkout: Checkout): Promise<Checkpoint[]> {
  const inGit = repositoryRoot(checkout.root) ? await checkpointsInGit(checkout) : [];
  const logged = checkpointsOfSessionsIn(checkout.home, checkout.root);
  const withLog = logged
    // Running a check saves the request's checkpoint, even if nothing changes.
    .filter(({ kind, name, log }) => kind !== 'request' || log.changesSince(name).length > 0)
    .map(({ name, kind, date, subject }): Checkpoint => {
      const snapshot = inGit.find((one) => one.kind === 'named' && one.name === name);
      return {
        name,
        kind: kind === 'request' ? kind : 'named',
        commit: snapshot?.commit ?? null,
        date,
        subject,
      };
    });
  const others = inGit.filter(
    ({ name, commit }) => !withLog.some((one) => one.name === name && one.commit === commit),
  );
  return [...others, ...withLog].sort(byDate);
}

async function unusedName(checkout: Checkout, wanted: string): Promise<string> {
  const name = wanted.trim().replace(/\s+/g, '-');
  if (!(await new Git(checkout.root).attempt(['check-ref-format', REFS + name])).ok)
    throw new UserError(
      `"${oneLine(wanted)}" cannot be the name of a checkpoint.`,
      'Use letters, digits and dashes.',
    );
  if (checkpointsOfSessionsIn(checkout.home, checkout.root).some((one) => one.name === name))
    throw nameTaken(name);
  return name;
}

const nameTaken = (name: string): UserError =>
  new UserError(`There is a checkpoint named ${name} already.`, 'Choose another name.');

/**
 * Gives a commit a name, by default the tip of the branch. Uncommitted files are not part of such a
 * checkpoint, and reverting to it leaves them alone.
 */
export async function createCheckpoint(
  checkout: Checkout,
  wanted = timeName(),
): Promise<{ name: string; commit: string }> {
  const git = new Git(checkout.root);
  const name = await unusedName(checkout, wanted);
  return { name, commit: await createRef(git, name, (await workBranch(checkout, git)).tip) };
}

async function createRef(git: Git, name: string, commit: string): Promise<string> {
  if ((await git.attempt(['update-ref', REFS + name, commit, ''])).ok) return commit;
  throw nameTaken(name);
}

/**
 * Names the present point in a session's changes and in its conversation. In a repository, also saves the
 * files that git does not ignore as a commit.
 */
export async function checkpointSession(
  session: AgentSession,
  wanted = timeName(),
): Promise<{ name: string; commit: string | null }> {
  const { checkout, changeLog, id } = session;
  const git = new Git(checkout.root);
  const name = await unusedName(checkout, wanted);
  const position = positionOf(session);
  const commit = repositoryRoot(checkout.root)
    ? await createRef(git, name, await snapshotFiles(git, position))
    : null;
  changeLog.addCheckpoint({
    kind: 'named',
    name,
    subject: `The files of the session ${id}`,
    entries: position.entries,
    secretFiles: saveSecretFiles(changeLog, commit ? await leftOutOf(git, commit) : []),
  });
  return { name, commit };
}
