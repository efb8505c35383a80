import { join } from 'node:path';
import { type TaskRef, tasksOf, workRef } from '../../domain/attempt/attempt.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { completionMarks } from '../../domain/plan/graph.ts';
import type { Task } from '../../domain/plan/task.ts';
import { isOutdated } from '../../domain/scheduling/schedule-snapshot.ts';
import { replaceFile } from '../../workspace/files.ts';
import { treeWith } from '../../workspace/git/changes.ts';
import { fastForward } from '../../workspace/git/checkout/fast-forward.ts';
import { updateOwnRef } from '../../workspace/git/locks.ts';
import { isAncestor, moveBranch, readBranches, resolveCommit } from '../../workspace/git/refs.ts';
import type { Documents } from '../../workspace/plan/format.ts';

import { checkOutClean } from '../checks/check-slot.ts';
import { locationOf, writeFeedback } from '../checks/project-command.ts';
import { revisionOf } from '../checks/revision.ts';
import type { Job, RunContext } from '../context.ts';
import type { LandRequest, LandResult } from '../contract.ts';
import { inspectTree } from '../gates/index.ts';
import { fingerprint } from '../plan/fingerprint.ts';
import { withConfinedHooks } from '../sandbox/branch-hooks.ts';
import { type BuildNotes, readBuildNotes } from '../worktrees/build-notes.ts';
import { pinObject } from '../worktrees/pins.ts';
import { commitWork } from './commit.ts';
import { withCompletion } from './completion.ts';
import { recordVerdicts, sealEvidence } from './evidence.ts';
import { bookkeepingBetween } from './merge-queue.ts';
import { CommitMessage, trailersOf } from './message.ts';
import { recordResult } from './unlanded-work.ts';

/** Commits a checked tree together with the tasks' statuses, and moves the run's branch to it. Safe to repeat at any point. */
export async function land(job: Job, request: LandRequest): Promise<LandResult> {
  const { run, slot } = job;
  const { head, taskIds } = request;
  const input = { ...request.input, base: head };
  const plan = await run.planAt(head);
  const wasEdited = ({ id, fingerprint: atStart }: TaskRef): boolean =>
    taskIds.includes(id) && isOutdated(plan.graph, id, (task) => fingerprint(plan.graph, task) === atStart);
  if (!slot.claim.commit && tasksOf(input).some(wasEdited))
    return { kind: 'refused', failure: failure('task_changed') };

  const tasks = taskIds.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const marks = completionMarks(plan.graph, taskIds);
  const notes = readBuildNotes(run, input.key);
  const documents = await withCompletion(job, plan, tasks, marks, notes.claims.progressNote);

  if (!slot.claim.commit) {
    const result = await makeCommit(job, request, { documents, tasks, notes });
    if (result.kind !== 'landed') return result;
    slot.update({ commit: result.commit });
  }

  const commit = slot.claim.commit ?? '';
  if (!(await (run.remote?.land(input, commit) ?? moveRunBranch(run, head, commit)))) {
    const pushedMeanwhile =
      run.remote && (await resolveCommit(run.git, `refs/heads/${run.spec.branch}`)) !== head;
    return pushedMeanwhile
      ? { kind: 'stale_base' }
      : { kind: 'refused', failure: failure('branch_moved', run.spec.branch) };
  }
  run.plans.saveUntracked(documents, ['ours']);
  // A batched task that is still open may be set aside later, and its dead letter then names this ref.
  if (tasks.length < tasksOf(input).length) await updateOwnRef(run.git, workRef(input.key), commit);
  else await run.git.attempt(['update-ref', '-d', workRef(input.key)]);
  const { owner } = locationOf(run, input.key);
  const builder = run.workSlot(slot.number);
  if (builder.state.claim?.owner === owner) builder.update({ ref: null, commit });
  run.justLanded = { base: head, commit };
  if (slot.state.codeId) await run.sharedInstalls.share(slot.state.codeId);
  // Builders that are still running can look at what has landed.
  for (const { state, worktree } of run.workSlots())
    if (state.claim?.agentStarted && !state.claim.captured) await worktree.privateRepository.updateRefs();

  recordResult(run, input, { outcome: { kind: 'landed', commit }, ref: null });

  run.journal.append(`${owner}/commit`, {
    event: 'commit',
    taskId: taskIds[0] ?? '',
    hash: commit,
    message: await run.git.run(['log', '-1', '--no-show-signature', '--format=%s', commit, '--']),
  });
  for (const task of tasks) {
    const index = plan.tasks.indexOf(task) + 1;
    run.journal.append(`${owner}/done/${task.id}`, {
      event: 'task_complete',
      taskId: task.id,
      index,
      text: task.title,
    });
  }
  for (const { taskId } of marks.slice(tasks.length)) {
    const message = `${taskId} is done too, because all its subtasks are done.`;
    run.journal.append(`${owner}/parent/${taskId}`, { event: 'notice', message });
  }
  return { kind: 'landed', commit };
}

/** Writes the evidence manifest, and makes the commit whose trailer has its hash. Moves no branch. */
async function makeCommit(
  job: Job,
  request: LandRequest,
  {
    documents,
    tasks,
    notes: { learning, claims },
  }: { documents: Documents; tasks: readonly Task[]; notes: BuildNotes },
): Promise<LandResult> {
  const { run, slot } = job;
  const { head, taskIds, proof, tree: checked } = request;
  const input = { ...request.input, base: head };
  const tree = await withLatestStatuses(run, request);
  const location = locationOf(run, input.key);
  // The commit hooks need this code's dependencies, and the last check may have run on other code.
  const revision = await revisionOf(run, checked, head);
  const failed =
    (slot.state.codeId !== revision.codeId || !slot.worktree.exists) &&
    (await checkOutClean(job, location, revision));
  if (failed) {
    writeFeedback(location, failed);
    return { kind: 'refused', failure: failed.failure };
  }
  if (input.approved)
    recordVerdicts(run.layout.attempt(input.key), [{ by: 'person', tree: checked, passed: true }]);
  const learned = new Map(
    learning && run.spec.files.progress.tracked ? [[learning.path, learning.text]] : [],
  );
  // If git ignores .ralph/, the learning is written to the checkout, like the progress log.
  if (learning && learned.size === 0) replaceFile(join(run.checkout.root, learning.path), learning.text);
  const evidence = await sealEvidence(run, input, {
    tree,
    checked,
    proof,
    taskIds,
    alongside: [...learned.keys()],
  });
  const trailers = trailersOf(taskIds, proof, location.owner, evidence);
  const result = await commitWork(
    job,
    input,
    tree,
    { documents, learned },
    await CommitMessage.of(run, tasks, claims.commitSubject, trailers),
  );
  if (result.kind !== 'rewritten') return result;
  await pinObject(run, input.key.sequence, result.tree);

  return { kind: 'rewritten', inspection: await inspectTree(job, input, result.tree) };
}

/** The checked tree, plus the statuses and learnings of the tasks that have landed since it was merged. */
async function withLatestStatuses(run: RunContext, { input, tree, head }: LandRequest): Promise<string> {
  const changes = await bookkeepingBetween(run, input.base, head);
  if (!changes) throw new Error(`The work was checked on ${input.base}, which has other code than ${head}.`);
  if (changes.length === 0) return tree;
  return treeWith(run.git, tree, new Map(changes.map(({ path, after }) => [path, after])));
}

/** Returns whether the commit is now on the run's branch. */
async function moveRunBranch(run: RunContext, base: string, commit: string): Promise<boolean> {
  const { git, spec } = run;

  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  if (branch && branch.commit !== base) return isAncestor(git, commit, branch.commit);
  // Moving the ref alone would leave that working tree looking as if it had reverted the task.
  if (branch?.checkedOutIn)
    return (await fastForward(await withConfinedHooks(run, branch.checkedOutIn), commit)) === null;
  await moveBranch(await withConfinedHooks(run), spec.branch, branch ? base : null, commit);
  return true;
}
