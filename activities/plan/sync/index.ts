import { summarise } from '../../../domain/reporting/status.ts';
import { crewOf } from '../../../domain/run/spec.ts';
import { type Survey, surveyPlan } from '../../../domain/scheduling/schedule-snapshot.ts';
import { digestOf } from '../../../workspace/plan/documents.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { dismissReaders } from '../../agents/read-only.ts';
import type { Job, RunContext } from '../../context.ts';
import type { SyncRequest, SyncResult } from '../../contract.ts';
import { bookkeepingBetween } from '../../landing/merge-queue.ts';
import { undoAllBranchMoves } from '../../worktrees/branch-moves.ts';
import { shelveWork } from '../../worktrees/capture.ts';
import { fingerprint } from '../fingerprint.ts';
import { Tips } from './branch-tips.ts';
import { catchUp, type Standing } from './catch-up.ts';
import { handOver } from './deliver.ts';
import { takeEdits } from './plan-edits.ts';
import { rebaseOntoTheirs } from './rebase.ts';

export async function syncPlan(
  { run }: Job,
  request: SyncRequest,
): Promise<SyncResult | { needsRebase: true }> {
  // A run that was terminated may have left agents and work in any slot.
  if (request.first)
    await Promise.all([dismissReaders(run), ...run.builders().map((slot) => shelveWork({ run, slot }))]);
  await undoAllBranchMoves(run);
  const tips = await Tips.read(run);
  const standing = await catchUp(run, tips);
  return 'diverged' in standing ? { needsRebase: true } : finishSync(run, tips, standing, request);
}

export async function rebaseAndSync(job: Job, request: SyncRequest): Promise<SyncResult> {
  const tips = await Tips.read(job.run);
  const found = await catchUp(job.run, tips);
  const standing = 'diverged' in found ? await rebaseOntoTheirs(job, tips, found.diverged, request) : found;
  return finishSync(job.run, tips, standing, request);
}

export async function surveyOnly(
  { run }: Job,
  request: SyncRequest,
): Promise<Pick<SyncResult, 'head' | 'survey'>> {
  await undoAllBranchMoves(run);
  const tip = (): Promise<string> => run.git.run(['rev-parse', `refs/heads/${run.spec.branch}`]);
  const plan = await run.planAt(await tip());
  // Read again, as a plan that git ignores may already show a landing that the first reading lacks.
  return { head: await tip(), survey: surveyOf(run, plan, request) };
}

function surveyOf({ spec }: RunContext, { graph }: Plan, request: SyncRequest): Survey {
  return surveyPlan(
    graph,
    { ...request, handedIn: spec.options.handedIn },
    (task) => fingerprint(graph, task),
    spec.budget,
    (task) => crewOf(spec, task)?.provider?.name,
  );
}

/** Brings the run's branch and the user's checkout together as far as is safe, and reads what is left to do. */
async function finishSync(
  run: RunContext,
  tips: Tips,
  { shared, apart }: Standing,
  request: SyncRequest,
): Promise<SyncResult> {
  const { head, absorbed, unedited } = await takeEdits(run, tips, shared, request);
  const undelivered = await handOver(run, tips, head, absorbed, apart);
  if (undelivered)
    run.journal.tell(`undelivered/${undelivered}`, {
      event: 'warning',
      type: 'undelivered',
      message: undelivered,
    });

  await run.takeUpCheck(head);
  const plan = await run.planAt(head);
  run.planDigest = digestOf(plan.documents);
  run.tasks = summarise(plan.tasks, run.tasks);
  return {
    head,
    undelivered,
    unedited,
    stillGreen: request.greenAt !== null && !!(await bookkeepingBetween(run, request.greenAt, head)),
    hasProjectCheck: run.spec.projectCheck !== null,
    survey: surveyOf(run, plan, request),
  };
}
