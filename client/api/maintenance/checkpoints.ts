import { writeFileSync as writeAtomically } from 'atomically';
import { UserError } from '../../../domain/errors.ts';
import { completionMarks } from '../../../domain/plan/graph.ts';
import type { StatusChange } from '../../../domain/plan/task.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { commitFiles } from '../../../workspace/git/commit-files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { listLandings, trailerFormat } from '../../../workspace/git/landings.ts';
import {
  currentBranch,
  fastForward,
  moveBranch,
  readBranches,
  resolveCommit,
} from '../../../workspace/git/refs.ts';
import { CHECKPOINT_REFS as REFS, snapshotFiles } from '../../../workspace/git/snapshots.ts';
import { normalizeText } from '../../../workspace/plan/identity.ts';
import { type Plan, requireValid } from '../../../workspace/plan/read.ts';
import { PlanStore } from '../../../workspace/plan/store.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { positionAt, positionOf, revertSession } from '../agent/checkpoints.ts';
import type { AgentSession } from '../agent/sessions.ts';
import { openCurrentPlan } from '../plan/tasks.ts';
import { classifyFiles } from '../preflight/repository.ts';
import { stop } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';

const [REOPENED, RESTORED] = ['Ralph-Reopened', 'Ralph-Restored'];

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
async function workBranch(checkout: Checkout, git: Git): Promise<{ branch: string; tip: string }> {
  const spec = checkout.spec.read();
  const apart = spec && (!spec.deliver || checkout.snapshot.read()?.state.undelivered);
  const own = apart && (await resolveCommit(git, `refs/heads/${spec.branch}`));
  const merged = own && (await git.attempt(['merge-base', '--is-ancestor', own, 'HEAD'])).ok;
  const branch = own && !merged ? spec.branch : await currentBranch(git);
  const tip = branch && (await resolveCommit(git, `refs/heads/${branch}`));
  if (branch && tip) return { branch, tip };
  throw new UserError('The checkout is on no branch that has a commit.', 'Switch to one.');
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

const stamp = (): string => new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

/**
 * Gives a commit a name, by default the tip of the branch. Uncommitted files are not part of such a
 * checkpoint, and reverting to it leaves them alone.
 */
export async function createCheckpoint(
  checkout: Checkout,
  wanted = stamp(),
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

/**
 * Which tasks were done at a commit. Reads the plan in that commit or, if git ignores the plan, the trailers
 * in the commit's history.
 */
async function doneAt(git: Git, plans: PlanStore, commit: string): Promise<Map<string, boolean>> {
  const documents = plans.files.plan.tracked ? await plans.at(commit) : null;
  if (documents)
    return new Map((await plans.parse(documents)).tasks.map(({ id, status }) => [id, status === 'done']));
  const format = [TASK_TRAILER, RESTORED, REOPENED].map(trailerFormat).join('%x02');
  const log = await git.list([
    'log',
    '-z',
    '--reverse',
    '--no-show-signature',
    '--grep=^Ralph-',
    `--format=${format}`,
    commit,
  ]);
  return new Map(
    log.flatMap((entry) =>
      entry
        .split('\x02')
        .flatMap((ids, field) => (ids ? ids.split('\x01').map((id) => [id, field < 2] as const) : [])),
    ),
  );
}

function marksBetween(
  plan: Plan,
  then: ReadonlyMap<string, boolean>,
  now: ReadonlyMap<string, boolean>,
): StatusChange[] {
  const reopened = new Set(
    plan.tasks
      .filter(({ id, status }) => status === 'done' && now.get(id) && !then.get(id))
      .map(({ id }) => id),
  );
  // A parent task that was completed by its subtasks has no commit of its own, so reopen it with them.
  for (const id of reopened) {
    const parent = plan.graph.byId.get(plan.graph.byId.get(id)?.parentId ?? '');
    if (parent?.status === 'done' && plan.graph.parts.has(parent.id)) reopened.add(parent.id);
  }
  const restored = plan.tasks.filter(({ id, status }) => status !== 'done' && then.get(id));
  const finished =
    restored.length > 0
      ? completionMarks(
          plan.graph,
          restored.map(({ id }) => id),
        )
      : [];
  return [
    ...[...reopened].map((taskId): StatusChange => ({ taskId, status: 'todo' })),
    ...new Map(finished.map((mark) => [mark.taskId, mark])).values(),
  ];
}

export interface Reverted {
  commit: string;
  branch: string;
  /** The name of a new checkpoint with the state before the revert. */
  saved: string;
  reopened: string[];
  restored: string[];
}

/** The result of reverting to a session's checkpoint. The restored files are not committed. */
export interface Rewound {
  session: string;
  saved: string;
  /** Whether the conversation was rewound too. */
  conversation: boolean;
}

export async function revertTo(
  checkout: Checkout,
  cwd: string,
  say: Say,
  name: string,
  { filesOnly = false } = {},
): Promise<Reverted | Rewound> {
  const all = await listCheckpoints(checkout);
  const target =
    all.find((one) => one.kind === 'named' && one.name === name) ??
    all.findLast(
      (one) =>
        [one.name, one.subject].map(normalizeText).includes(normalizeText(name)) ||
        (name.length >= 7 && one.commit.startsWith(name)),
    );
  if (!target)
    throw new UserError(`There is no checkpoint ${oneLine(name)}.`, 'See `ralph checkpoint list`.');
  const git = new Git(checkout.root);
  const moment = target.kind === 'named' && (await positionAt(git, target.commit));
  if (!moment) return revertBranch(checkout, cwd, say, target);
  const saved = `before-revert-${stamp()}`;
  const keep = (commit: string): Promise<unknown> => createCheckpoint(checkout, saved, commit);
  const conversation = await revertSession(checkout.home, git, { ...target, ...moment }, { filesOnly, keep });
  return { session: moment.session, saved, conversation };
}

/**
 * Adds a commit with the checkpoint's files and the current plan, in which tasks have the statuses that they
 * had at the checkpoint. Rewrites no history.
 */
async function revertBranch(
  checkout: Checkout,
  cwd: string,
  say: Say,
  target: Checkpoint,
): Promise<Reverted> {
  const requireIdle = (): void => {
    if (checkout.snapshot.read()?.state.ending === null)
      throw new UserError('A run is open in this checkout.', 'End it with `ralph stop`, then revert.');
  };
  requireIdle();
  await stop(checkout, say, true);
  checkout.home.create();

  return withLock(startLock(checkout), async () => {
    requireIdle();
    const git = new Git(checkout.root);
    const { branch, tip } = await workBranch(checkout, git);
    const { project } = await openCurrentPlan({ cwd });
    const plans = new PlanStore(checkout, git, { files: await classifyFiles(git, project.paths), branch });
    const committed = plans.files.plan.tracked ? await plans.at(tip) : null;
    const plan = requireValid(committed ? await plans.parse(committed) : project.plan, project.name);
    const marks = marksBetween(plan, await doneAt(git, plans, target.commit), await doneAt(git, plans, tip));
    const documents = plan.mark(marks);
    const [reopened = [], restored = []] = ['todo', 'done'].map((status) =>
      marks.filter((mark) => mark.status === status).map(({ taskId }) => taskId),
    );

    const trailers = [
      ...reopened.map((id) => `${REOPENED}: ${id}`),
      ...restored.map((id) => `${RESTORED}: ${id}`),
    ];
    const message =
      `Revert to the checkpoint ${target.name}\n\nThe files are as in ${target.commit}.\n\n${trailers.join('\n')}`.trimEnd();
    const commit = await commitFiles(
      git,
      tip,
      committed ? plans.texts(documents, true) : new Map(),
      message,
      target.commit,
    );
    if (commit === tip)
      throw new UserError(
        `${branch} is as it was at ${target.name} already.`,
        'See `ralph checkpoint list`.',
      );

    const { name: saved } = await createCheckpoint(checkout, `before-revert-${stamp()}`);
    const { checkedOutIn } = (await readBranches(git, [branch])).get(branch) ?? {};
    const refusal = checkedOutIn
      ? await fastForward(new Git(checkedOutIn), commit)
      : await moveBranch(git, branch, tip, commit);
    if (refusal) {
      await git.withoutHooks().run(['update-ref', '-d', REFS + saved]);
      const files = refusal.split('\n').flatMap((line) => (line.startsWith('\t') ? line.trim() : []));
      throw new UserError(
        files.length > 0
          ? `That would overwrite your uncommitted ${listed(files)}.`
          : `Git refused: ${oneLine(refusal)}`,
        'Nothing was changed. Commit or move them, and try again.',
      );
    }
    if (!committed && documents.plan !== plan.documents.plan)
      writeAtomically(project.paths.plan, documents.plan);
    if (!committed && documents.progress && documents.progress !== plan.documents.progress)
      writeAtomically(project.paths.progress, documents.progress);
    return { commit, branch, saved, reopened, restored };
  });
}

/** Saves the folder's files as they are now, together with the session's position in its conversation. */
export async function checkpointSession(
  session: AgentSession,
  name: string | undefined,
): Promise<{ name: string; commit: string }> {
  if (!repositoryRoot(session.record.cwd))
    throw new UserError('Checkpoints are kept by git.', 'Run `git init` first.');
  return createCheckpoint(session.checkout, name, session);
}
