import { basename } from 'node:path';
import type { PipelineFolder } from '../../../activities/pipeline/folder.ts';
import { UserError } from '../../../domain/errors.ts';
import { type Draft, parseDraft } from '../../../domain/plan/draft.ts';
import type { Task } from '../../../domain/plan/task.ts';
import type { PipelineJob, RunOptions } from '../../../domain/run/spec.ts';
import { replaceFile } from '../../../workspace/files.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { openCheckout } from '../context.ts';
import { openWorkingPlan, type PlanChoice } from '../plan/current-plan.ts';
import { seedTasks } from '../plan/edit.ts';
import { readObjective } from './objective.ts';
import { folderOf } from './records.ts';
import { type AgentOptions, agentOf } from './single-phase.ts';

/** Runs a job to completion, showing its progress in the caller's own way, and returns its exit code. */
export type JobRunner = (options: RunOptions) => Promise<number>;

/**
 * Runs a job without disturbing the checkout's main run. Returns the job's folder, or its exit code if it
 * failed.
 */
export async function runSideJob(
  own: Checkout,
  options: Pick<RunOptions, 'cwd' | 'plan' | 'job'>,
  agent: AgentOptions,
  runJob: JobRunner,
): Promise<PipelineFolder | number> {
  const exitCode = await runJob({ ...options, ...agentOf(own, agent) });
  const checkout = own.sideJob;
  return exitCode === 0
    ? folderOf(checkout, options.cwd, checkout.snapshot.read()?.state.pipeline?.id ?? '')
    : exitCode;
}

export function draftIn(folder: PipelineFolder): Draft {
  const draft = parseDraft(folder.read('draft.json') ?? '');
  if (!draft) throw new UserError(`The draft in ${folder.dir} is gone.`, 'Run the command again.');
  return draft;
}

/**
 * Has an agent on this machine add the tasks for a feature. `origin` is the user's own folder, for a team's run whose
 * local copy `choice` names.
 */
export async function seedFeature(
  { origin, ...choice }: PlanChoice & { origin?: string },
  feature: string,
  agent: AgentOptions,
  runJob: JobRunner,
): Promise<Task[] | number> {
  const cwd = origin ?? choice.cwd;
  const checkout = openCheckout(cwd);
  const { project, commit } = await openWorkingPlan(choice);
  const job: PipelineJob = { kind: 'seed', extends: 'all', ...(await readObjective(cwd, feature)) };
  // The planner reads a plan from a file, and a pipeline's plan is on its branch.
  const copy = checkout.sideJob.privatePath('seeded-plan', basename(project.paths.plan));
  if (commit) replaceFile(copy, project.plan.documents.plan);
  const plan = commit ? copy : project.paths.plan;
  const folder = await runSideJob(
    checkout,
    { cwd, plan, job },
    agentOf(openCheckout(choice.cwd), agent),
    runJob,
  );
  return typeof folder === 'number'
    ? folder
    : seedTasks(commit ? choice : { cwd, plan }, draftIn(folder).tasks);
}
