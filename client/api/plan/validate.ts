import { dirname, join, relative } from 'node:path';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import type { Problem, Task } from '../../../domain/plan/task.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import type { ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import { Git } from '../../../workspace/git/git.ts';
import { filesAt } from '../../../workspace/git/project-files.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { pipelinePlanIn } from '../pipeline/branch-plan.ts';
import { describeReviewNeeds } from '../preflight/agents/review.ts';
import { chooseChecks } from '../preflight/checks.ts';
import { shellProblems } from './check-syntax.ts';
import { openProject, type Project } from './project.ts';

/** The result of `ralph validate`: how ralph reads a plan, and the plan's problems. */
export interface Validation {
  plan: string;
  format: string;
  /** Which part of a Markdown plan was taken as the tasks, in words. */
  structure: string | null;
  valid: boolean;
  /** The file that statuses are written to. */
  statusFile: string;
  projectCheck: string | null;
  /** The project's checks, including `projectCheck`, in the order in which they run. */
  checks: ProjectCheck[];
  /** How many tasks will need a review, or will land as unproved, in words. */
  review: string;
  tasks: Task[];
  /** The ids of the open tasks, in the order in which they would run. */
  order: string[];
  problems: Problem[];
  /** The repository's settings that were left out, because they need consent. */
  untrusted: SensitiveSetting[];
}

/** The checks that a run would use. Also works outside a repository. */
export async function committedChecks(project: Project): Promise<ProjectCheck[]> {
  const git = new Git(project.root);
  const head = repositoryRoot(project.root) ? await resolveCommit(git, 'HEAD') : null;
  return (await chooseChecks(project, await filesAt(git, head))).checks;
}

export async function validatePlan(options: RunOptions): Promise<Validation> {
  const project = (await pipelinePlanIn(options))?.project ?? (await openProject(options));
  const { plan, paths } = project;
  const checks = await committedChecks(project);
  const problems = [...plan.problems, ...(await shellProblems(plan.tasks))].sort((a, b) => a.line - b.line);
  const valid = problems.every(({ severity }) => severity !== 'error');
  return {
    plan: project.name,
    format: plan.format,
    structure: plan.structure ?? null,
    valid,
    statusFile: paths.ownLog
      ? join(dirname(project.name), relative(dirname(paths.plan), paths.progress))
      : project.name,
    projectCheck: checks.find(({ kind }) => kind === 'test')?.command ?? null,
    checks,
    review: describeReviewNeeds(plan, project.settings.review),
    tasks: plan.tasks,
    order: valid ? plannedOrder(plan.graph).map(({ id }) => id) : [],
    problems,
    untrusted: project.untrusted,
  };
}
