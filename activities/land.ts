import { join } from 'node:path';
import type { AttemptOrder } from '../domain/attempt.ts';
import { completionMarks } from '../domain/graph.ts';
import type { Task } from '../domain/task.ts';
import { oneLine } from '../domain/text.ts';
import { Git } from '../workspace/git/git.ts';
import { fastForward, isAncestor, moveBranch, readBranches } from '../workspace/git/refs.ts';
import type { Documents } from '../workspace/plan/format.ts';
import { logCompletion } from '../workspace/plan/progress.ts';
import type { Plan } from '../workspace/plan/read.ts';
import { failureOf, placeOf } from './commands.ts';
import type { Job, RunContext } from './context.ts';
import type { Landing, WorkRequest } from './contract.ts';
import { describeEnd, succeeded, supervise } from './process/supervise.ts';
import { recordResult } from './result.ts';

export const TASK_TRAILER = 'Ralph-Task';

/** Commits checked work with its status, and moves the run's branch to it. Safe to repeat at any point. */
export async function land(job: Job, { order, tree }: WorkRequest): Promise<Landing> {
  const { run } = job;
  const { slot, plans, journal } = run;
  const { plan, task } = await run.taskAt(order.base, order.key.taskId);
  const documents = withCompletion(run, plan, task);
  const subject = slot.claim.report.commitSubject || oneLine(`${task.id}: ${task.title}`, 100);

  if (!slot.claim.commit) {
    const result = await commitWork(
      job,
      order,
      tree,
      documents,
      `${subject}\n\n${TASK_TRAILER}: ${task.id}\n`,
    );
    if (result.kind !== 'landed') return result;
    slot.note({ commit: result.commit });
  }
  const commit = slot.claim.commit ?? '';
  if (!(await advance(run, order.base, commit))) {
    return {
      kind: 'refused',
      reason: `the branch ${run.spec.branch} was moved, or checked out and edited, meanwhile`,
    };
  }
  plans.saveUntracked(documents, ['ours']);
  slot.note({ ref: null });
  run.justLanded = { base: order.base, commit };

  await recordResult(run, order, { kind: 'landed', commit }, tree);
  const { owner } = slot.claim;
  journal.tell(`${owner}/commit`, { event: 'commit', taskId: task.id, hash: commit, message: subject });
  journal.tell(`${owner}/done`, {
    event: 'task_complete',
    taskId: task.id,
    index: plan.tasks.indexOf(task) + 1,
    text: task.title,
  });
  for (const { taskId } of completionMarks(plan.graph, task.id).slice(1)) {
    journal.tell(`${owner}/parent/${taskId}`, {
      event: 'notice',
      message: `${taskId} is done too, as all its parts are.`,
    });
  }
  return { kind: 'landed', commit };
}

function withCompletion({ slot }: RunContext, plan: Plan, task: Task): Documents {
  // An ignored plan that already says so was written by this landing, before a crash.
  if (task.status === 'done') return plan.documents;
  const marked = plan.mark(completionMarks(plan.graph, task.id));
  return {
    ...marked,
    progress: logCompletion(marked.progress, task, slot.claim.report.progressNote, new Date()),
  };
}

/** Makes the commit as the user would, hooks and signing included, and confirms what went into it. */
async function commitWork(
  { run, signal }: Job,
  { key, base }: AttemptOrder,
  tree: string,
  documents: Documents,
  message: string,
): Promise<Landing> {
  const { slot, plans } = run;
  const { worktree } = slot;
  const place = placeOf(run, key);
  const log = join(place.folder, 'commit.log');
  const statusFiles = plans.texts(documents, true, await plans.at(base));

  const step = slot.step('commit');
  await step.discard();
  await slot.restore(tree);
  slot.pristine = null;
  await worktree.stageFiles(statusFiles);
  const staged = await worktree.git.run(['write-tree']);
  // A title may begin with "#", which git's usual clean-up would take for a comment.
  const argv = (await worktree.hookedGit()).argv([
    'commit',
    '--quiet',
    '--allow-empty',
    '--cleanup=whitespace',
    '-m',
    message,
  ]);
  const end = await supervise(
    step,
    { argv, cwd: worktree.dir, stdout: log },
    { signal, timeoutMs: run.spec.timeoutsMs.check },
  );
  if (!succeeded(end)) {
    const reason = `a commit hook or signing refused the commit: git ${describeEnd(end)}`;
    return {
      kind: 'refused',
      reason: failureOf(place, reason, `git commit -m "${message.split('\n')[0]}"`, log).reason,
    };
  }

  const made = await worktree.git.run(['rev-list', '--max-count=1', '--format=%T %P', 'HEAD']);
  const [, commit = '', committed = '', ...parents] = made.split(/\s/);
  if (parents.join() !== base) return { kind: 'refused', reason: 'a commit hook made commits of its own' };
  if (committed === staged) {
    plans.noteCommit(commit, documents);
    return { kind: 'landed', commit };
  }

  const changed = await worktree.git.list(['diff-tree', '-r', '-z', '--name-only', staged, committed]);
  if (changed.some((path) => !plans.trackedPaths.includes(path))) {
    slot.note({ captured: committed });
    return { kind: 'rewritten', tree: committed };
  }
  const recorded =
    !run.spec.files.plan.tracked || (await run.planAt(commit)).graph.byId.get(key.taskId)?.status === 'done';
  return recorded
    ? { kind: 'landed', commit }
    : { kind: 'refused', reason: "a commit hook undid the task's status in the plan" };
}

/** Returns whether the commit is now on the run's branch. */
async function advance({ git, spec }: RunContext, base: string, commit: string): Promise<boolean> {
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  if (branch && branch.commit !== base) return isAncestor(git, commit, branch.commit);
  // Moving the ref alone would leave that working tree looking as if it had reverted the task.
  if (branch?.checkedOutIn) return (await fastForward(new Git(branch.checkedOutIn), commit)) === null;
  await moveBranch(git, spec.branch, branch ? base : null, commit);
  return true;
}
