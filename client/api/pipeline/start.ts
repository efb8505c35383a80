import { basename } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import type { PipelineJob, RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { ForgeRecords } from '../../../workspace/store/forge-records.ts';
import { openCheckout } from '../context.ts';
import { openProject } from '../plan/project.ts';
import { branchFor, readWithIdentity } from './objective.ts';

export type PipelineSettings = Pick<
  PipelineJob,
  | 'skipResearch'
  | 'skipAnalyze'
  | 'force'
  | 'approvePush'
  | 'prPerParent'
  | 'base'
  | 'planApproved'
  | 'follow'
  | 'merge'
>;

/** The run options that say what a run works on, and on which branch. */
export type RunSubject = Pick<RunOptions, 'plan' | 'branch' | 'job'>;

/** Describes a pipeline that writes its own plan. `text` is a sentence, the path of a PRD, or a GitHub issue. */
export async function pipelineOfObjective(
  cwd: string,
  text: string,
  settings: PipelineSettings,
): Promise<RunSubject> {
  const { identity, ...objective } = await readWithIdentity(cwd, text, settings.base);
  const backlog = objective.issue ? new ForgeRecords(openCheckout(cwd)).backlog.read() : null;
  const taken = backlog?.state.items.find(({ number }) => number === objective.issue);
  if (backlog && !backlog.state.stopped && taken && !['merged', 'ended', 'stopped'].includes(taken.stage))
    throw new UserError(
      `The backlog is working on issue ${taken.number}, so this would open a second pull request for it.`,
      `See \`ralph backlog status\`. To take the issue over, first remove its label ${backlog.rules.label}.`,
    );
  return {
    branch: branchFor(objective.title, identity ?? objective.objective),
    job: { kind: 'pipeline', ...settings, ...objective },
  };
}

/** Describes a pipeline that builds an existing plan. Its title is the plan's heading, unless that is generic. */
export async function pipelineOfPlan(
  cwd: string,
  file: string | undefined,
  settings: PipelineSettings,
): Promise<RunSubject> {
  const { name, plan, paths } = await openProject({ cwd, plan: file });
  const heading = /^#+ +(.+)/m.exec(`${plan.documents.objective ?? ''}\n${plan.context}`)?.[1];
  const title = oneLine(
    heading && !/^(?:objective|plan|prd|tasks|todo)$/i.test(heading)
      ? heading
      : (plan.tasks[0]?.title ?? name),
    100,
  );
  const branch = branchFor(basename(paths.plan).replace(/\.\w+$/, ''), `${name}\n${title}`);
  return { plan: paths.plan, branch, job: { kind: 'pipeline', ...settings, title, objective: '' } };
}
