import { createHash } from 'node:crypto';
import { summarise } from '../../domain/status.ts';
import { surveyPlan } from '../../domain/survey.ts';
import type { Task } from '../../domain/task.ts';
import type { Job } from '../context.ts';
import type { SyncRequest, SyncResult } from '../contract.ts';
import { catchUp } from './catch-up.ts';
import { handOver } from './hand-over.ts';
import { takeEdits } from './take-edits.ts';
import { Tips } from './tips.ts';

/** Brings the run's branch and the user's checkout together as far as is safe, and reads what is left to do. */
export async function syncPlan(job: Job, request: SyncRequest): Promise<SyncResult> {
  const { run } = job;
  const tips = await Tips.read(run);
  const { shared, apart } = await catchUp(job, tips, request);
  const { head, absorbed } = await takeEdits(run, tips, shared, request);
  const undelivered = await handOver(run, tips, head, absorbed, apart);
  if (undelivered)
    run.journal.tell(`undelivered/${undelivered}`, {
      event: 'warning',
      type: 'undelivered',
      message: undelivered,
    });

  const plan = await run.planAt(head);
  run.tasks = summarise(plan.tasks, new Map(run.tasks.map((task) => [task.id, task.attempts])));
  return { head, undelivered, survey: surveyPlan(plan.graph, request.held, fingerprint) };
}

/** Of what a task asks for, not of where it stands. */
function fingerprint({ title, description, acceptance, constraints, verify }: Task): string {
  const asked = JSON.stringify([title, description, acceptance, constraints, verify]);
  return createHash('sha256').update(asked).digest('hex').slice(0, 12);
}
