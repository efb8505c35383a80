import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { arrange, type Placement, type QueueEntry } from '../../domain/merge-queue/queue.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { type Change, changesBetween } from '../../workspace/git/changes.ts';
import { looseCommit, mergeTrees } from '../../workspace/git/merge.ts';
import { LEARNINGS } from '../../workspace/store/learnings.ts';
import { feedbackFile } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { Activities, WorkRequest } from '../contract.ts';
import { inspect } from '../gates/index.ts';
import { deleteBuildProducts } from '../worktrees/ignored-files.ts';

const CONFLICTS_KEPT = 20;

/** How two commits differ, if that is only in what ralph itself writes. */
export async function bookkeepingBetween(
  run: RunContext,
  from: string,
  to: string,
): Promise<Change[] | undefined> {
  const changes = from === to ? [] : await changesBetween(run.git, from, to);
  const learnings = `${join(run.spec.project, LEARNINGS)}/`;
  const isOurs = ({ path }: Change): boolean =>
    run.plans.trackedPaths.includes(path) || (path.startsWith(learnings) && path.endsWith('.md'));
  return changes.every(isOurs) ? changes : undefined;
}

async function merge(
  { git }: RunContext,
  { origin, tree: work, taskId }: QueueEntry,
  onto: string,
): Promise<Placement> {
  const own = { tree: work ?? origin };
  const merged = onto === origin ? own : await mergeTrees(git, origin, [onto, own.tree]);
  if ('conflicts' in merged)
    return { onto, tree: null, commit: onto, conflicts: merged.conflicts.slice(0, CONFLICTS_KEPT) };
  const { tree } = merged;
  return {
    onto,
    tree,
    commit: await looseCommit(git, tree, onto, `In the merge queue: ${taskId}`),
    conflicts: [],
  };
}

export async function arrangeQueue(
  { run }: Job,
  { queue, head }: Parameters<Activities['arrangeQueue']>[0],
): ReturnType<Activities['arrangeQueue']> {
  const entries = await arrange(queue, head, {
    sameCode: async (a, b) => !!(await bookkeepingBetween(run, a, b)),
    merge: (entry, onto) => merge(run, entry, onto),
  });
  return { entries };
}

export async function moveWork(job: Job, { input, tree }: WorkRequest): Promise<Inspection> {
  // What failed on other code is of no use to the next agent, unless the work is now to be tried alone.
  if (input.base !== input.origin)
    rmSync(feedbackFile(job.run.layout.attempt(input.key), input.task.id), { force: true });
  const again = job.slot.claim.onto !== null;
  await job.slot.moveTo(input.base, tree);
  if (again) await deleteBuildProducts(job.slot);
  return inspect(job, input, tree);
}
