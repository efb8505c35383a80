import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import { describeUndelivered } from '../../../domain/reporting/text/stop.ts';
import { countTasks } from '../../../domain/scheduling/schedule-snapshot.ts';
import { listed, plural } from '../../../domain/text.ts';
import { foldersUp, namesIn } from '../../../workspace/paths.ts';
import { plansIn } from '../../../workspace/plan/files/locate.ts';
import { openPlanFile } from '../../../workspace/plan/files/open.ts';
import { timestamp } from '../../../workspace/plan/progress.ts';
import { errorsOf, requireValid } from '../../../workspace/plan/read.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { lastRun } from '../status/index.ts';
import { openCurrentPlan, type PlanChoice } from './current-plan.ts';

const OUR_ARCHIVE = '.ralph/archive';
/**
 * The folders of Ralphie and ralphex, as pairs of the folder for active plans and the folder for finished
 * plans.
 */
const THEIR_ARCHIVES = [
  ['.ralphie/specs/active', '.ralphie/specs/completed'],
  ['specs/active', 'specs/completed'],
  ['docs/plans', 'docs/plans/completed'],
] as const;

export interface SpecSummary {
  path: string;
  archived: boolean;
  format: string;
  valid: boolean;
  total: number;
  done: number;
  skipped: number;
}

/** Lists the active and archived plans of the nearest project that has any. */
export async function listSpecs(cwd: string): Promise<SpecSummary[]> {
  for (const dir of foldersUp(cwd, repositoryRoot(cwd) ?? cwd)) {
    const filesIn = (folder: string): string[] =>
      namesIn(join(dir, folder)).map((name) => join(dir, folder, name));
    const archived = [
      ...THEIR_ARCHIVES.flatMap(([, folder]) => filesIn(folder)).filter((file) => file.endsWith('.md')),
      ...namesIn(join(dir, OUR_ARCHIVE))
        .flatMap((name) => filesIn(join(OUR_ARCHIVE, name)))
        .filter((file) => !/progress\.txt$/.test(file)),
    ];
    const summaries = [...(await plansIn(dir)), ...archived].map(async (file): Promise<SpecSummary> => {
      const { plan } = await openPlanFile(file, dir);
      const { total, done, skipped } = countTasks(plan.tasks);
      return {
        path: relative(cwd, file),
        archived: archived.includes(file),
        format: plan.format,
        valid: errorsOf(plan).length === 0,
        total,
        done,
        skipped,
      };
    });
    if (summaries.length > 0) return Promise.all(summaries);
  }
  return [];
}

/** Moves a plan to the archive without changing its contents, so unfinished tasks stay unfinished. */
export async function archivePlan(
  choice: PlanChoice,
  force: boolean,
): Promise<{ from: string; to: string; unfinished: string[] }> {
  const { project, checkout } = await openCurrentPlan(choice);
  const { plan, paths, name, dir, root } = project;
  if (paths.tool || plan.format === 'beads')
    throw new UserError(
      `${name} belongs to another tool, which would lose its tasks if ralph moved it.`,
      "Archive finished tasks with that tool's own command.",
    );
  const state = checkout && lastRun(checkout)?.snapshot.state;
  if (state && state.stopReason === null)
    throw new UserError(`A run of ${name} is in progress.`, 'Let it finish, or end it with `ralph stop`.');
  const unfinished = requireValid(plan, name)
    .tasks.filter((task) => !isSettled(task))
    .map(({ id }) => id);
  if (unfinished.length > 0 && !force) {
    throw new UserError(
      `${name} has ${plural(unfinished.length, 'unfinished task')}: ${listed(unfinished)}.`,
      describeUndelivered(state?.undelivered ?? null) ??
        'Finish or skip them, or pass --force to archive the plan anyway.',
    );
  }

  const date = timestamp(new Date()).slice(0, 10);
  const file = basename(paths.plan);
  const theirs = paths.ownLog
    ? undefined
    : THEIR_ARCHIVES.find(([active]) => dirname(paths.plan) === join(dir, active))?.[1];
  const place = (copy: string): string =>
    theirs
      ? join(
          dir,
          theirs,
          (/^\d{4}-?\d\d-?\d\d/.test(file) ? file : `${date}-${file}`).replace(/(?=\.\w+$)/, copy),
        )
      : join(dir, OUR_ARCHIVE, date + copy, file);
  let to = place('');
  for (let copy = 2; existsSync(theirs ? to : dirname(to)); copy++) to = place(`-${copy}`);

  if (checkout && state) await (await import('../run/control.ts')).stop(checkout, () => {}, false);
  mkdirSync(dirname(to), { recursive: true });
  renameSync(paths.plan, to);
  // Archive the progress log too. Otherwise it would mark the tasks of the next plan as done.
  if (paths.ownLog && existsSync(paths.progress))
    renameSync(paths.progress, join(dirname(to), 'progress.txt'));
  return { from: name, to: relative(root, to), unfinished };
}
