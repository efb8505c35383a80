import { join } from 'node:path';
import { refusal, type TaskRef, tasksOf, workRef } from '../../domain/attempt/attempt.ts';
import { completionMarks } from '../../domain/plan/graph.ts';
import type { StatusChange, Task } from '../../domain/plan/task.ts';
import { isOutdated } from '../../domain/scheduling/schedule-snapshot.ts';
import { oneLine } from '../../domain/text.ts';
import { EVIDENCE_TRAILER, PROOF_TRAILER, TASK_TRAILER } from '../../domain/verification/evidence.ts';
import { PROOFS } from '../../domain/verification/proof.ts';
import { replaceFile } from '../../workspace/files.ts';
import { treeWith } from '../../workspace/git/changes.ts';
import { Git } from '../../workspace/git/git.ts';
import { updateOwnRef } from '../../workspace/git/locks.ts';
import {
  fastForward,
  isAncestor,
  moveBranch,
  readBranches,
  resolveCommit,
} from '../../workspace/git/refs.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import { hasTitleId } from '../../workspace/plan/identity.ts';
import { logCompletion } from '../../workspace/plan/progress.ts';
import { type Plan, requireRecorded } from '../../workspace/plan/read.ts';
import { learningOf } from '../agents/memory.ts';
import type { Job, RunContext, SlotContext } from '../context.ts';
import type { LandRequest, LandResult } from '../contract.ts';
import { inspect } from '../gates/index.ts';
import { fingerprint } from '../plan/fingerprint.ts';
import { undoAllBranchMoves } from '../worktrees/branch-moves.ts';
import { recordMilestone } from '../worktrees/installed.ts';
import { commitWork } from './commit.ts';
import { recordVerdicts, sealEvidence } from './evidence.ts';
import { bookkeepingBetween } from './merge-queue.ts';
import { recordResult } from './unlanded-work.ts';

/** Commits checked work with its status, and moves the run's branch to it. Safe to repeat at any point. */
export async function land(job: Job, request: LandRequest): Promise<LandResult> {
  const { run, slot } = job;
  const { head, taskIds, proof, approved, tree: checked } = request;
  const input = { ...request.input, base: head };
  const { plans, journal } = run;
  const plan = await run.planAt(input.base);
  const tasks = taskIds.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const changed = ({ id, fingerprint: begun }: TaskRef): boolean =>
    taskIds.includes(id) && isOutdated(plan.graph, id, (task) => fingerprint(plan.graph, task) === begun);
  if (!slot.claim.commit && tasksOf(input).some(changed))
    return { kind: 'refused', ...refusal('the task has been changed in the plan meanwhile') };
  const marks = completionMarks(plan.graph, taskIds);
  const documents = await withCompletion(job, plan, tasks, marks);
  const subject = slot.claim.report.commitSubject || subjectOf(tasks);

  if (!slot.claim.commit) {
    const tree = await caughtUp(job, request);
    if (approved)
      recordVerdicts(run.layout.attempt(input.key), [{ by: 'person', tree: checked, passed: true }]);
    const learning = await learningOf(job, input);
    // Where git ignores .ralph/, it is kept in the checkout like the log.
    const learned = new Map(learning && run.spec.files.progress.tracked ? [learning] : []);
    if (learning && learned.size === 0) replaceFile(join(run.checkout.root, learning[0]), learning[1]);
    const trailers = [
      ...tasks.map(({ id }) => `${TASK_TRAILER}: ${id}`),
      ...(proof === 'tested' ? [] : [`${PROOF_TRAILER}: ${PROOFS[proof]}`]),
      `${EVIDENCE_TRAILER}: ${slot.claim.owner} sha256:${await sealEvidence(job, input, { tree, checked, proof, taskIds, alongside: [...learned.keys()] })}`,
    ];
    const result = await commitWork(
      job,
      input,
      tree,
      { documents, learned },
      `${subject}\n\n${trailers.join('\n')}\n`,
    );
    if (result.kind === 'refused') return result;
    if (result.kind === 'rewritten') {
      slot.update({ base: head, captured: result.tree });
      await slot.restore(result.tree);
      return { kind: 'rewritten', inspection: await inspect(job, input, result.tree) };
    }
    slot.update({ commit: result.commit });
  }
  const commit = slot.claim.commit ?? '';
  if (!(await (run.remote?.land(input, commit) ?? advance(run, input.base, commit)))) {
    if (run.remote && (await resolveCommit(run.git, `refs/heads/${run.spec.branch}`)) !== head)
      return { kind: 'outrun' };
    return {
      kind: 'refused',
      ...refusal(`the branch ${run.spec.branch} was moved, or checked out and edited, meanwhile`),
    };
  }
  plans.saveUntracked(documents, ['ours']);
  // A task of the attempt that stays open may yet be set aside, and its work is then looked for under the ref.
  if (tasks.length < tasksOf(input).length) await updateOwnRef(run.git, workRef(input.key), commit);
  slot.update({ ref: null });
  run.justLanded = { base: input.base, commit };

  recordMilestone(slot, 'landed');
  recordResult(run, input, { outcome: { kind: 'landed', commit }, ref: null });
  const { owner } = slot.claim;
  journal.append(`${owner}/commit`, {
    event: 'commit',
    taskId: taskIds[0] ?? '',
    hash: commit,
    message: subject,
  });
  for (const task of tasks) {
    journal.append(`${owner}/done/${task.id}`, {
      event: 'task_complete',
      taskId: task.id,
      index: plan.tasks.indexOf(task) + 1,
      text: task.title,
    });
  }
  for (const { taskId } of marks.slice(tasks.length)) {
    journal.append(`${owner}/parent/${taskId}`, {
      event: 'notice',
      message: `${taskId} is done too, as all its parts are.`,
    });
  }
  return { kind: 'landed', commit };
}

/** The checked code, with the statuses of the tasks that have landed since it was put together. */
async function caughtUp({ run, slot }: SlotContext, { input, tree, head }: LandRequest): Promise<string> {
  const changes = await bookkeepingBetween(run, input.base, head);
  if (!changes) throw new Error(`The work was checked on ${input.base}, which has other code than ${head}.`);
  if (head !== (slot.claim.onto ?? slot.claim.base)) {
    slot.update({ onto: head });
    slot.pristine = null;
  }
  if (changes.length === 0) return tree;
  return treeWith(run.git, tree, new Map(changes.map(({ path, after }) => [path, after])));
}

/** An id that ralph made from a task's words would only repeat them. */
function subjectOf(tasks: readonly Task[]): string {
  return oneLine(
    tasks
      .map(({ id, title }) =>
        hasTitleId({ id, title }) ? title : `${/^\d/.test(id) ? 'Task ' : ''}${id}: ${title}`,
      )
      .join('; '),
    100,
  );
}

async function withCompletion(
  { slot, run: { plans, spec } }: SlotContext,
  plan: Plan,
  tasks: readonly Task[],
  marks: StatusChange[],
): Promise<Documents> {
  // An ignored plan that already says so was written by this landing, before a crash.
  if (tasks.every(({ status }) => status === 'done')) return plan.documents;
  const marked = plan.mark(marks);
  const progress = logCompletion(
    marked.progress,
    plan.statusInLog ? [] : tasks,
    slot.claim.report.progressNote,
  );
  const documents = { ...marked, progress };
  requireRecorded(plan, await plans.parse(documents), marks, spec.files.plan.path);
  return documents;
}

/** Returns whether the commit is now on the run's branch. */
async function advance(run: RunContext, base: string, commit: string): Promise<boolean> {
  const { git, spec } = run;
  await undoAllBranchMoves(run);
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  if (branch && branch.commit !== base) return isAncestor(git, commit, branch.commit);
  // Moving the ref alone would leave that working tree looking as if it had reverted the task.
  if (branch?.checkedOutIn) return (await fastForward(new Git(branch.checkedOutIn), commit)) === null;
  await moveBranch(git, spec.branch, branch ? base : null, commit);
  return true;
}
