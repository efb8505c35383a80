import { join } from 'node:path';
import { refusal, tasksOf, workRef } from '../domain/attempt.ts';
import { EVIDENCE_TRAILER, TASK_TRAILER } from '../domain/evidence.ts';
import { completionMarks } from '../domain/graph.ts';
import { PROOFS } from '../domain/proof.ts';
import type { Mark, Task } from '../domain/task.ts';
import { oneLine } from '../domain/text.ts';
import { replaceFile } from '../workspace/files.ts';
import { Git } from '../workspace/git/git.ts';
import { updateOwnRef } from '../workspace/git/locks.ts';
import { fastForward, isAncestor, moveBranch, readBranches } from '../workspace/git/refs.ts';
import type { Documents } from '../workspace/plan/format.ts';
import { isNamedByText } from '../workspace/plan/identity.ts';
import { logCompletion } from '../workspace/plan/progress.ts';
import { type Plan, requireRecorded } from '../workspace/plan/read.ts';
import { commitWork } from './commit.ts';
import type { Desk, Job, RunContext } from './context.ts';
import type { Landing, LandRequest } from './contract.ts';
import { recordVerdicts, sealEvidence } from './evidence.ts';
import { inspect } from './gates/index.ts';
import { noteMoment } from './installed.ts';
import { learningOf } from './memory.ts';
import { recordResult } from './result.ts';

/** Commits checked work with its status, and moves the run's branch to it. Safe to repeat at any point. */
export async function land(
  job: Job,
  { order, tree, taskIds, proof, approved }: LandRequest,
): Promise<Landing> {
  const { run, slot } = job;
  const { plans, journal } = run;
  const plan = await run.planAt(order.base);
  const tasks = taskIds.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const marks = completionMarks(plan.graph, taskIds);
  const documents = await withCompletion(job, plan, tasks, marks);
  const subject = slot.claim.report.commitSubject || subjectOf(tasks);

  if (!slot.claim.commit) {
    if (approved) recordVerdicts(run.layout.attempt(order.key), [{ by: 'person', tree, passed: true }]);
    const learning = await learningOf(job, order, tree);
    // Where git ignores .ralph/, it is kept in the checkout like the log.
    const learned = new Map(learning && run.spec.files.progress.tracked ? [learning] : []);
    if (learning && learned.size === 0) replaceFile(join(run.checkout.root, learning[0]), learning[1]);
    const trailers = [
      ...tasks.map(({ id }) => `${TASK_TRAILER}: ${id}`),
      ...(proof === 'tested' ? [] : [`Ralph-Proof: ${PROOFS[proof]}`]),
      `${EVIDENCE_TRAILER}: ${slot.claim.owner} sha256:${await sealEvidence(job, order, { tree, proof, taskIds, alongside: [...learned.keys()] })}`,
    ];
    const result = await commitWork(
      job,
      order,
      tree,
      { documents, learned },
      `${subject}\n\n${trailers.join('\n')}\n`,
    );
    if (result.kind === 'refused') return result;
    if (result.kind === 'rewritten') {
      await slot.restore(result.tree);
      return { kind: 'rewritten', inspection: await inspect(job, order, result.tree) };
    }
    slot.note({ commit: result.commit });
  }
  const commit = slot.claim.commit ?? '';
  if (!(await advance(run, order.base, commit))) {
    return {
      kind: 'refused',
      ...refusal(`the branch ${run.spec.branch} was moved, or checked out and edited, meanwhile`),
    };
  }
  plans.saveUntracked(documents, ['ours']);
  // A task of the attempt that stays open may yet be set aside, and its work is then looked for under the ref.
  if (tasks.length < tasksOf(order).length) await updateOwnRef(run.git, workRef(order.key), commit);
  slot.note({ ref: null });
  run.justLanded = { base: order.base, commit };

  noteMoment(slot, 'landed');
  recordResult(run, order, { outcome: { kind: 'landed', commit }, ref: null });
  const { owner } = slot.claim;
  journal.tell(`${owner}/commit`, {
    event: 'commit',
    taskId: taskIds[0] ?? '',
    hash: commit,
    message: subject,
  });
  for (const task of tasks) {
    journal.tell(`${owner}/done/${task.id}`, {
      event: 'task_complete',
      taskId: task.id,
      index: plan.tasks.indexOf(task) + 1,
      text: task.title,
    });
  }
  for (const { taskId } of marks.slice(tasks.length)) {
    journal.tell(`${owner}/parent/${taskId}`, {
      event: 'notice',
      message: `${taskId} is done too, as all its parts are.`,
    });
  }
  return { kind: 'landed', commit };
}

/** An id that ralph made from a task's words would only repeat them. */
function subjectOf(tasks: readonly Task[]): string {
  return oneLine(
    tasks
      .map(({ id, title }) =>
        isNamedByText({ id, title }) ? title : `${/^\d/.test(id) ? 'Task ' : ''}${id}: ${title}`,
      )
      .join('; '),
    100,
  );
}

async function withCompletion(
  { slot, run: { plans, spec } }: Desk,
  plan: Plan,
  tasks: readonly Task[],
  marks: Mark[],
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
async function advance({ git, spec }: RunContext, base: string, commit: string): Promise<boolean> {
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  if (branch && branch.commit !== base) return isAncestor(git, commit, branch.commit);
  // Moving the ref alone would leave that working tree looking as if it had reverted the task.
  if (branch?.checkedOutIn) return (await fastForward(new Git(branch.checkedOutIn), commit)) === null;
  await moveBranch(git, spec.branch, branch ? base : null, commit);
  return true;
}
