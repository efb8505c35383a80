import { Obstacle, UserError } from '../../domain/errors.ts';
import { type BisectResult, bisect, lineOfHistory } from '../../domain/regressions/bisect.ts';
import { type DoneCheck, doneChecks } from '../../domain/regressions/done-checks.ts';
import type {
  DoneChecksResult,
  FailingChecks,
  FoundRegression,
} from '../../domain/regressions/regression.ts';
import { plural } from '../../domain/text.ts';
import { type LandedCommit, listLandings } from '../../workspace/git/commits/landings.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { digest } from '../../workspace/store/digest.ts';
import { checkCommit } from '../checks/index.ts';
import type { Job, RunContext } from '../context.ts';
import type { DoneChecksRequest } from '../contract.ts';
import { fingerprint } from '../plan/fingerprint.ts';

import { landingsOfPlan } from './landings.ts';

const FAILING_CHECKS_LISTED = 5;

type Check = DoneCheck<LandedCommit>;

/** The evidence's name identifies a landing even after a rebase. */
const idOf = ({ command, landing }: Check): string =>
  digest(`${landing.evidence?.name ?? landing.commit}\n${command}`);

/**
 * Runs the own checks of the done tasks on the final commit, and finds the commit that broke each one that
 * fails. The checks' results are stored, so a repeat of this activity runs only what is left.
 */
export async function checkDoneTasks(
  job: Job,
  { commit: head, replaced }: DoneChecksRequest,
): Promise<DoneChecksResult> {
  const { run } = job;
  const plan = await run.planAt(head);
  const landings = await landingsOfPlan(run, plan, head);
  const checks = doneChecks(plan.graph.byId, landings).filter((check) => !replaced.includes(idOf(check)));
  if (checks.length === 0) return { failing: null };
  const label = `${plural(checks.length, 'check')} of done tasks`;
  run.journal.append(`done-checks/${head}`, { event: 'step', taskId: null, label });

  // A plan may have thousands of checks, so the run reports only those that fail.
  return run.journal.omitting(['step', 'check'], async () => {
    const failing: FailingChecks['listed'] = [];
    let suspect: string | undefined;
    for (const check of checks) {
      if (await passes(job, head, check.task.id, check.command)) continue;
      const taskId = check.task.id;

      const commit = await breakingCommit(job, check, head, suspect);
      const [breaking] = commit === null ? [] : await listLandings(run.git, [`${commit}^!`]);
      if (breaking) return { found: await regressionOf(job, { plan, landings, head }, check, breaking) };
      suspect = commit ?? suspect;
      failing.push(
        commit === null
          ? { taskId, cause: 'never_passed', commit: check.landing.commit }
          : { taskId, cause: 'user_commit', commit },
      );
    }
    const listed = failing.slice(0, FAILING_CHECKS_LISTED);
    return { failing: failing.length > 0 ? { total: failing.length, listed } : null };
  });
}

async function passes(job: Job, commit: string, taskId: string, command: string): Promise<boolean> {
  job.signal.throwIfAborted();
  return (await checkCommit(job, commit, [{ name: 'task', command, taskId }])).passed;
}

/** Null if the check does not pass on the task's own commit either. */
async function breakingCommit(
  job: Job,
  { task, command, landing }: Check,
  head: string,
  suspect: string | undefined,
): Promise<string | null> {
  const test = (commit: string): Promise<BisectResult> =>
    passes(job, commit, task.id, command).then(
      (passed) => (passed ? 'passes' : 'fails'),
      (error) => {
        // Set-up may fail on an old commit. Nobody can fix that commit, so the failure must not stop the run.
        if (error instanceof UserError && !(error instanceof Obstacle)) return 'untestable';
        throw error;
      },
    );
  return bisect(await commitsBetween(job.run, landing.commit, head), test, suspect);
}

async function commitsBetween({ git }: RunContext, from: string, to: string): Promise<string[]> {
  const rows = await git.run(['rev-list', '--ancestry-path', '--parents', `${from}..${to}`]);
  const parents = rows.split('\n').map((row): [string, string[]] => {
    const [commit = '', ...rest] = row.split(' ');
    return [commit, rest];
  });
  return lineOfHistory(new Map(parents), from, to);
}

async function regressionOf(
  job: Job,
  { plan, landings, head }: { plan: Plan; landings: readonly LandedCommit[]; head: string },
  check: Check,
  { commit, taskIds: brokenBy }: LandedCommit,
): Promise<FoundRegression> {
  const { runId } = job.run.spec;
  const { task, landing } = check;
  const alsoCheck: string[] = [];
  // Another plan's task may have the same id as a task of this plan.
  for (const id of landings.some((one) => one.commit === commit) ? brokenBy : []) {
    const command = plan.graph.byId.get(id)?.verify;
    // A check that fails already is not the repair's concern: a still later task may have replaced its behaviour.
    if (command && (await passes(job, head, id, command))) alsoCheck.push(id);
  }
  const attempt = landing.evidence?.name ?? '';
  return {
    regression: { taskId: task.id, commit, brokenBy, alsoCheck, runId, head },
    checkId: idOf(check),
    fingerprint: fingerprint(plan.graph, task),
    attempts: landing.taskIds[0] === task.id ? Number(/\d+$/.exec(attempt)?.[0] ?? 1) : 1,
    landedInThisRun: attempt.startsWith(`${runId}/`),
  };
}
