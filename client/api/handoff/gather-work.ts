import { UserError } from '../../../domain/errors.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { PlanStore } from '../../../workspace/plan/files/store.ts';
import type { CheckoutChanges, CheckoutWork } from '../../../workspace/store/handoff/changes.ts';
import { submodulesWithEdits } from '../../../workspace/store/handoff/nested-repositories.ts';
import { isRecent, type TaskName, WorkStarts } from '../../../workspace/store/handoff/work-starts.ts';
import type { Preflight } from '../preflight/index.ts';
import type { Say } from '../run/runtime.ts';

/** Reopens tasks that a chat agent has ticked in the plan, since a run would commit those ticks. Returns whether there were any. */
export async function undoTicks({ checkout, spec, plan }: Preflight, say: Say): Promise<boolean> {
  const ticked = new WorkStarts(checkout).all.filter(({ id, title }) => {
    const task = plan.graph.byId.get(id);
    return task?.title === title && task.status === 'done';
  });
  if (ticked.length === 0) return false;
  const git = new Git(checkout.root);
  const plans = new PlanStore(checkout, git, spec);
  const documents = await plans.at(await resolveCommit(git, 'HEAD'));
  const known = documents && (await plans.parse(documents)).graph.byId;
  const ids = ticked.flatMap(({ id }) => (known?.get(id)?.status === 'done' ? [] : id));
  if (ids.length === 0) return false;
  const reopened = plan.mark(ids.map((taskId) => ({ taskId, status: 'todo' })));
  for (const tracked of [true, false]) plans.writeToCheckout(plans.texts(reopened, tracked, plan.documents));
  say(
    `Reopened ${listed(ids)} in ${spec.files.plan.path}: after a prompt, a task is marked as done only when its checks pass.`,
  );
  return true;
}

/**
 * Decides which uncommitted files are the task's work, and returns the files that are left out.
 * `awaited`: a run is waiting for this work, so its prompt counts however old it is.
 */
async function gatherWork(
  changes: CheckoutChanges,
  task: TaskName,
  { all, awaited }: { all: boolean; awaited: boolean },
): Promise<string[]> {
  const mark = await changes.workStarts.of(task);
  const current = mark?.open && (awaited || isRecent(mark));
  if (current && !all) return [];
  const uncommitted = await changes.uncommitted();
  const claimed = all ? uncommitted : await changes.staged();
  const own = new Set([...claimed, ...(mark?.paths ?? [])]);
  const leftOut = uncommitted.filter((path) => !own.has(path));
  const noneIsKnown = leftOut.length > 0 && leftOut.length === uncommitted.length;
  if (noneIsKnown && (await changes.committed(task, 'HEAD')).length === 0)
    throw new UserError(
      `${task.id} has no current prompt, so ralph cannot determine which changes are its work: ${listed(leftOut, 5)}.`,
      `Stage the task's files, or hand in all changes with \`ralph task done ${shellQuote(task.id)} --all\`.`,
    );
  if (mark && !current) changes.workStarts.save({ ...mark, open: false });
  await changes.claim(task, claimed);
  return leftOut;
}

type TakenWork = { paths: string[]; leftOut: string[] } & (
  | { commit: string }
  | Extract<CheckoutWork, { conflicts: string[] }>
);

/** Commits the task's changes in the checkout on `base`, unless they conflict with it. */
export async function takeFromCheckout(
  changes: CheckoutChanges,
  git: Git,
  task: TaskName,
  { base, ...choice }: { base: string; all: boolean; awaited: boolean },
  say: Say,
): Promise<TakenWork> {
  const leftOut = await gatherWork(changes, task, choice);
  for (const path of await submodulesWithEdits(git))
    say(
      `The edits inside the submodule ${path} are left out. Commit and push them there first, then hand in again.`,
    );
  const work = await changes.take(task, base);
  if ('conflicts' in work) return { ...work, leftOut };
  return {
    paths: work.paths,
    leftOut,
    commit: await looseCommit(git, work.tree, base, `Handed in: ${task.id}`),
  };
}
