import { summarise } from '../../../domain/reporting/status.ts';
import type { TaskSummary } from '../../../domain/run/snapshot.ts';
import { crewOf } from '../../../domain/run/spec.ts';
import { type ScheduleSnapshot, scheduleSnapshot } from '../../../domain/scheduling/schedule-snapshot.ts';
import { digestOf } from '../../../workspace/plan/files/documents.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { withLandings } from '../../../workspace/store/run-files/task-proofs.ts';
import { stopReadOnlyAgents } from '../../agents/read-only.ts';
import type { Job, RunContext } from '../../context.ts';
import type { ScheduleResult, SyncRequest, SyncResult } from '../../contract.ts';
import { bookkeepingBetween } from '../../landing/merge-queue.ts';
import { landingsOfPlan } from '../../regressions/landings.ts';
import { saveUnlandedWork } from '../../worktrees/capture/index.ts';
import { releasePins } from '../../worktrees/pins.ts';
import { fingerprint } from '../fingerprint.ts';
import { BranchTips } from './branch-tips.ts';
import { type BranchRelation, catchUp } from './catch-up.ts';
import { deliver } from './deliver.ts';
import { droppedLandings } from './dropped-landings.ts';
import { commitPlanEdits } from './plan-edits.ts';
import { rebaseOntoTheirs } from './rebase.ts';

export async function syncPlan(
  { run }: Job,
  request: SyncRequest,
): Promise<SyncResult | { needsRebase: true }> {
  await releasePins(run, request.activeSequences);
  // An earlier run that was terminated may have left agents and work in any slot.
  if (request.first)
    await Promise.all([
      stopReadOnlyAgents(run),
      ...run.workSlots().map((slot) => saveUnlandedWork({ run, slot })),
    ]);
  const tips = await BranchTips.read(run);
  const relation = await catchUp(run, tips);
  return 'diverged' in relation ? { needsRebase: true } : finishSync(run, tips, relation, request);
}

export async function rebaseAndSync(job: Job, request: SyncRequest): Promise<SyncResult> {
  const tips = await BranchTips.read(job.run);
  const found = await catchUp(job.run, tips);
  const relation = 'diverged' in found ? await rebaseOntoTheirs(job, tips, found.diverged) : found;
  return finishSync(job.run, tips, relation, request);
}

export async function readSchedule({ run }: Job, request: SyncRequest): Promise<ScheduleResult> {
  const tip = (): Promise<string> => run.git.run(['rev-parse', `refs/heads/${run.spec.branch}`]);
  const plan = await run.planAt(await tip());
  // Read the tip again. If git ignores the plan, the plan may already show a landing that came after the first read.
  return { head: await tip(), schedule: scheduleOf(run, plan, request) };
}

function scheduleOf({ spec }: RunContext, { graph }: Plan, request: SyncRequest): ScheduleSnapshot {
  return scheduleSnapshot(
    graph,
    request,
    (task) => fingerprint(graph, task),
    spec.batchPoints,
    (task) => crewOf(spec, task)?.provider?.name,
  );
}

/**
 * An interrupted run may have landed tasks without delivering them. This run was launched with those tasks
 * still open or missing, so their proofs are read from their commits.
 */
async function tasksAtStart(run: RunContext, plan: Plan, head: string): Promise<TaskSummary[]> {
  const doneAtLaunch = new Set(run.tasks.flatMap(({ id, status }) => (status === 'done' ? id : [])));
  const tasks = summarise(plan.tasks, run.tasks);
  const landed = tasks.filter(({ id, status }) => status === 'done' && !doneAtLaunch.has(id));
  if (landed.length === 0) return tasks;
  const proved = withLandings(landed, await landingsOfPlan(run, plan, head), run.layout.history);
  const byId = new Map(proved.map((task) => [task.id, task]));
  return tasks.map((task) => byId.get(task.id) ?? task);
}

/** Commits the plan edits, delivers landed work if that is safe, and reads what is left to do. */
async function finishSync(
  run: RunContext,
  tips: BranchTips,
  { shared, rebaseObstacle }: BranchRelation,
  request: SyncRequest,
): Promise<SyncResult> {
  const dropped = await droppedLandings(run, tips.oursAtStart, tips.ours);
  const { head, absorbed, unedited } = await commitPlanEdits(run, tips, shared, request);
  const undelivered = await deliver(run, tips, head, absorbed, rebaseObstacle);
  if (undelivered)
    run.journal.append(`undelivered/${undelivered}`, {
      event: 'warning',
      type: 'undelivered',
      message: undelivered,
    });

  await run.adoptProjectCheck(head);
  const plan = await run.planAt(head);
  run.planDigest = digestOf(plan.documents);
  run.tasks = request.first ? await tasksAtStart(run, plan, head) : summarise(plan.tasks, run.tasks);
  return {
    head,
    undelivered: undelivered === null ? null : { code: 'blocked', detail: undelivered },
    unedited,
    unknownTaskIds: request.edits.flatMap((edit) =>
      'status' in edit && !plan.graph.byId.has(edit.taskId) ? edit.taskId : [],
    ),
    dropped,
    stillGreen: request.greenAt !== null && !!(await bookkeepingBetween(run, request.greenAt, head)),
    hasProjectCheck: run.spec.projectCheck !== null,
    schedule: scheduleOf(run, plan, request),
  };
}
