import { crewOf } from '../../domain/run-spec.ts';
import { summarise } from '../../domain/status.ts';
import { surveyPlan } from '../../domain/survey.ts';
import type { Task } from '../../domain/task.ts';
import { digest } from '../../workspace/digest.ts';
import { digestOf } from '../../workspace/plan/documents.ts';
import type { Job, RunContext } from '../context.ts';
import type { SyncRequest, SyncResult } from '../contract.ts';
import { catchUp, type Standing } from './catch-up.ts';
import { handOver } from './hand-over.ts';
import { rebaseOntoTheirs } from './rebase.ts';
import { takeEdits } from './take-edits.ts';
import { Tips } from './tips.ts';

export async function syncPlan(
  { run }: Job,
  request: SyncRequest,
): Promise<SyncResult | { needsRebase: true }> {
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
    hasProjectCheck: run.spec.projectCheck !== null,
    survey: surveyPlan(
      plan.graph,
      request.held,
      (task) => fingerprint(task, plan.graph.parts.get(task.id)),
      run.spec.budget,
      (task) => crewOf(run.spec, task)?.provider?.name,
    ),
  };
}

/** Of what a task asks for, not of where it stands. */
function fingerprint(
  { title, description, acceptance, constraints, verify }: Task,
  parts: readonly string[] = [],
): string {
  return `${digest([title, ...parts].join('\n'), 8)}.${digest(JSON.stringify([description, acceptance, constraints, verify]), 8)}`;
}
