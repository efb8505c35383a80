// GitHub reports CI in three ways: workflow runs, check runs (which include the jobs of those runs) and statuses.
import * as z from 'zod';
import type { CiCheck } from '../../domain/forge/forge.ts';
import { optionalText } from './schemas.ts';

const progress = { id: z.number(), status: optionalText, conclusion: optionalText, html_url: optionalText };

export const workflowRunSchema = z.object({
  ...progress,
  path: z.string(),
  event: z.string(),
  head_branch: optionalText,
  run_attempt: z.number().default(1),
  check_suite_id: z.number().optional(),
});
export const checkRunSchema = z.object({
  ...progress,
  name: z.string(),
  check_suite: z.object({ id: z.number() }).nullish(),
  app: z.object({ slug: optionalText }).nullish(),
});
export const statusSchema = z.object({
  id: z.number(),
  context: z.string(),
  state: z.string(),
  description: optionalText,
  target_url: optionalText,
});
type WorkflowRun = z.infer<typeof workflowRunSchema>;
type CheckRun = z.infer<typeof checkRunSchema>;
export type Status = z.infer<typeof statusSchema>;

/** Runs for other events, such as a schedule or a new issue, only happen to use the default branch's tip. */
const ABOUT_THE_COMMIT =
  /^(?:push|pull_request\w*|merge_group|deployment\w*|workflow_run|workflow_dispatch|dynamic)$/;
const isAboutTheCommit = ({ event, path }: WorkflowRun): boolean =>
  ABOUT_THE_COMMIT.test(event) && !path.startsWith('dynamic/dependabot/');

function outcomeOf({ status, conclusion }: WorkflowRun | CheckRun): Pick<CiCheck, 'result' | 'cancelled'> {
  if ([status, conclusion].includes('action_required') || status === 'waiting')
    return { result: 'needs_person' };
  if (status !== 'completed') return { result: 'pending' };
  if (conclusion === 'success') return { result: 'passed' };
  if (conclusion === 'neutral' || conclusion === 'skipped') return { result: 'neutral' };
  return {
    result: 'failed',
    ...((conclusion === 'cancelled' || conclusion === 'stale') && { cancelled: true }),
  };
}

function newestOfEach<Item extends { id: number }>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
): Item[] {
  return [...new Map(items.toSorted((a, b) => a.id - b.id).map((item) => [keyOf(item), item])).values()];
}

function fromCheckRun(check: CheckRun, source: string | undefined): CiCheck {
  return {
    name: source ? `${source} / ${check.name}` : check.name,
    ...outcomeOf(check),
    attemptId: `check:${check.id}`,
    rerunId: null,
    wasRerun: false,
    url: check.html_url || null,
  };
}

function fromWorkflowRun(run: WorkflowRun, checkRuns: readonly CheckRun[]): CiCheck[] {
  // The file's name is used, because a run's own name may hold the commit's title, and need not be unique.
  const name = run.path.replace(/@.*/, '').replace(/^.*\//, '');
  const attempt = { rerunId: String(run.id), wasRerun: run.run_attempt > 1 };
  const jobs = newestOfEach(checkRuns, (job) => job.name).map((job) => ({
    ...fromCheckRun(job, name),
    ...attempt,
  }));
  const outcome = outcomeOf(run);
  // Jobs do not show that later jobs are still to come, or that a run was rejected before it had any.
  const jobsShowIt =
    outcome.result === 'passed' || outcome.result === 'neutral'
      ? jobs.length > 0
      : jobs.some(({ result }) => result === outcome.result);
  if (jobsShowIt)
    // A job with `continue-on-error` fails without failing its run.
    return jobs.map((job) =>
      outcome.result === 'passed' && job.result === 'failed' ? { ...job, result: 'neutral' } : job,
    );
  const wasRejected = jobs.length === 0 && outcome.result === 'failed' && !outcome.cancelled;
  const own = {
    name,
    ...outcome,
    ...attempt,
    attemptId: `run:${run.id}:${run.run_attempt}`,
    url: run.html_url,
  };
  return [...jobs, wasRejected ? { ...own, rerunId: null } : own];
}

function fromStatus({ id, context, state, target_url }: Status): CiCheck {
  return {
    name: context,
    result: state === 'success' ? 'passed' : state === 'pending' ? 'pending' : 'failed',
    attemptId: `status:${id}`,
    rerunId: null,
    wasRerun: false,
    url: target_url || null,
  };
}

const BEST_FIRST = ['neutral', 'passed', 'cancelled', 'failed', 'needs_person', 'pending'];
const rank = ({ result, cancelled }: CiCheck): number =>
  BEST_FIRST.indexOf(cancelled && result === 'failed' ? 'cancelled' : result);

/** The latest attempt of each check. A workflow that ran for both a push and a pull request counts by its worse result. */
export function joinChecks(
  runs: readonly WorkflowRun[],
  checkRuns: readonly CheckRun[],
  statuses: readonly Status[],
): CiCheck[] {
  const isJobOf = (run: WorkflowRun, { check_suite }: CheckRun): boolean =>
    !!check_suite && check_suite.id === run.check_suite_id;
  const latestRuns = newestOfEach(
    runs.filter(isAboutTheCommit),
    (run) => `${run.path} ${run.event} ${run.head_branch}`,
  );
  const ofOtherApps = checkRuns.filter((check) => !runs.some((run) => isJobOf(run, check)));
  const all = [
    ...latestRuns.flatMap((run) =>
      fromWorkflowRun(
        run,
        checkRuns.filter((check) => isJobOf(run, check)),
      ),
    ),
    ...newestOfEach(ofOtherApps, ({ app, name }) => `${app?.slug} ${name}`).map((check) =>
      fromCheckRun(check, check.app?.slug),
    ),
    ...statuses.map(fromStatus),
  ];
  const worst = new Map(all.sort((a, b) => rank(a) - rank(b)).map((check) => [check.name, check]));
  return [...worst.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
