import { UserError } from '../../../domain/errors.ts';
import { completionMarks } from '../../../domain/plan/graph.ts';
import type { StatusChange } from '../../../domain/plan/task.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { fastForward } from '../../../workspace/git/checkout/fast-forward.ts';
import { CHECKPOINT_REFS as REFS } from '../../../workspace/git/checkout/snapshots.ts';
import { bookkeepingMessage } from '../../../workspace/git/commits/convention.ts';
import { commitFiles } from '../../../workspace/git/commits/files.ts';
import { trailerFormat } from '../../../workspace/git/commits/landings.ts';
import { Git } from '../../../workspace/git/git.ts';
import { moveBranch, readBranches } from '../../../workspace/git/refs.ts';
import { writeFiles } from '../../../workspace/plan/files/documents.ts';
import { changedFiles, type FileChanges } from '../../../workspace/plan/files/folder.ts';
import { NoPlanError } from '../../../workspace/plan/files/locate.ts';
import { PlanStore } from '../../../workspace/plan/files/store.ts';
import { normalizeText } from '../../../workspace/plan/identity.ts';
import { type Plan, requireValid } from '../../../workspace/plan/read.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import {
  checkpointsOfSession,
  checkpointsOfSessionsIn,
  positionAt,
  revertSession,
  revertToSnapshot,
  type SessionRevertOptions,
  type SessionRevertResult,
  timeName,
} from '../agent/checkpoints.ts';
import { openWorkingPlan } from '../plan/current-plan.ts';
import { classifyFiles } from '../preflight/repository.ts';
import { stop } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { checkpointsInGit, createCheckpoint, type GitCheckpoint, workBranch } from './index.ts';

/** Commit trailers that name the tasks whose status a revert changed. */
const [REOPENED, RESTORED] = ['Ralph-Reopened', 'Ralph-Restored'];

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

/** The status changes that bring the plan back to the tasks that were done `then`. */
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

export interface BranchRevertResult {
  commit: string;
  branch: string;
  /** The name of a new checkpoint with the state before the revert. */
  saved: string;
  reopened: string[];
  restored: string[];
}

export interface RevertOptions extends SessionRevertOptions {
  /** Restore every file of a session's snapshot in git, and not only the files that the session changed. */
  allFiles?: boolean;
}

/** Reverts to the checkpoint with this name, task or commit, after saving the current state as a checkpoint. */
export async function revertTo(
  checkout: Checkout,
  cwd: string,
  say: Say,
  name: string,
  options: RevertOptions = {},
): Promise<BranchRevertResult | SessionRevertResult> {
  const { home, root } = checkout;
  const git = new Git(root);
  const all = repositoryRoot(root) ? await checkpointsInGit(checkout) : [];
  const named = all.find((one) => one.kind === 'named' && one.name === name);
  // The name of a request's checkpoint starts with its session's id, so it is found from any folder.
  const logged = [
    ...checkpointsOfSessionsIn(home, root),
    ...checkpointsOfSession(home, /^(\w+)-r?\d+$/.exec(name)?.[1] ?? ''),
  ].find((one) => one.name === name);
  if (logged && !named) {
    if (!options.allFiles) return revertSession(home, logged, options);
    throw new UserError(
      `The checkpoint ${name} has only the files that its session changed.`,
      'Leave out --all-files.',
    );
  }

  const target =
    named ??
    all.findLast(
      (one) =>
        [one.name, one.subject].map(normalizeText).includes(normalizeText(name)) ||
        (name.length >= 7 && one.commit.startsWith(name)),
    );
  if (!target)
    throw new UserError(`There is no checkpoint ${oneLine(name)}.`, 'See `ralph checkpoint list`.');
  const position = target.kind === 'named' && (await positionAt(git, target.commit));
  if (!position) return revertBranch(checkout, cwd, say, target);
  // Release 0.1.0 kept no change log, so its checkpoints can only be restored whole.
  const own = checkpointsOfSession(home, position.session, root).find((one) => one.name === target.name);
  return own && !own.allFiles && !options.allFiles
    ? revertSession(home, own, options)
    : revertToSnapshot(home, git, { ...target, ...position }, options, own);
}

/** What a revert does to the plan: the tasks whose status changes, and the files that record this. */
interface PlanRevert {
  marks: StatusChange[];
  /** The plan's files to commit, if git tracks them. */
  committed: FileChanges;
  /** The plan's files to write, if git ignores them. */
  uncommitted: [path: string, text: string | null][];
}

async function planRevert(
  checkout: Checkout,
  cwd: string,
  { branch, tip }: { branch: string; tip: string },
  target: string,
): Promise<PlanRevert> {
  const git = new Git(checkout.root);
  const opened = await openWorkingPlan({ cwd }).catch((error: unknown) =>
    error instanceof NoPlanError ? undefined : Promise.reject(error),
  );
  if (!opened) return { marks: [], committed: new Map(), uncommitted: [] };
  const { project } = opened;
  const plans = new PlanStore(checkout, git, { files: await classifyFiles(git, project.paths), branch });
  const committed = plans.files.plan.tracked ? await plans.at(tip) : null;
  const plan = requireValid(committed ? await plans.parse(committed) : project.plan, project.name);
  const marks = marksBetween(plan, await doneAt(git, plans, target), await doneAt(git, plans, tip));
  const documents = plan.mark(marks);
  if (committed)
    return { marks, committed: plans.texts(documents, true, await plans.at(target)), uncommitted: [] };
  const uncommitted = (['plan', 'progress'] as const).flatMap((kind): PlanRevert['uncommitted'] => {
    const text = documents[kind];
    return text ? [...changedFiles(project.paths[kind], text, plan.documents[kind])] : [];
  });
  return { marks, committed: new Map(), uncommitted };
}

/**
 * Adds a commit with the checkpoint's files and the current plan, in which tasks have the statuses that they
 * had at the checkpoint. Rewrites no history.
 */
async function revertBranch(
  checkout: Checkout,
  cwd: string,
  say: Say,
  target: GitCheckpoint,
): Promise<BranchRevertResult> {
  const requireIdle = (): void => {
    if (checkout.snapshot.read()?.state.stopReason === null)
      throw new UserError('A run is open in this checkout.', 'End it with `ralph stop`, then revert.');
  };
  requireIdle();
  await stop(checkout, say, true);
  checkout.home.create();

  return withLock(startLock(checkout), async () => {
    requireIdle();
    const git = new Git(checkout.root);
    const { branch, tip } = await workBranch(checkout, git);
    const { marks, committed, uncommitted } = await planRevert(checkout, cwd, { branch, tip }, target.commit);
    const [reopened = [], restored = []] = ['todo', 'done'].map((status) =>
      marks.filter((mark) => mark.status === status).map(({ taskId }) => taskId),
    );

    const trailers = [
      ...reopened.map((id) => `${REOPENED}: ${id}`),
      ...restored.map((id) => `${RESTORED}: ${id}`),
    ];
    const template = checkout.spec.read()?.commitTemplate ?? null;
    const message = await bookkeepingMessage(git, template, `Revert to the checkpoint ${target.name}`, {
      body: `The files are as in ${target.commit}.`,
      trailers,
    });
    const commit = await commitFiles(git, tip, committed, message, target.commit);
    if (commit === tip)
      throw new UserError(
        `${branch} already matches the checkpoint ${target.name}.`,
        'See `ralph checkpoint list`.',
      );

    const { name: saved } = await createCheckpoint(checkout, `before-revert-${timeName()}`);
    const { checkedOutIn } = (await readBranches(git, [branch])).get(branch) ?? {};
    const refusal = checkedOutIn
      ? await fastForward(new Git(checkedOutIn), commit)
      : await moveBranch(git, branch, tip, commit);
    if (refusal) {
      await git.run(['update-ref', '-d', REFS + saved]);
      const files = refusal.split('\n').flatMap((line) => (line.startsWith('\t') ? line.trim() : []));
      throw new UserError(
        files.length > 0
          ? `That would overwrite your uncommitted ${listed(files)}.`
          : `Git refused: ${oneLine(refusal)}`,
        'Nothing was changed. Commit or move them, and try again.',
      );
    }
    writeFiles(checkout.root, new Map(uncommitted));
    return { commit, branch, saved, reopened, restored };
  });
}
