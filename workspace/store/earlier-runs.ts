import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { snapshotSchema } from '../../domain/run/snapshot.ts';
import { type RunSpec, runSpecSchema } from '../../domain/run/spec.ts';
import { JsonFile } from '../files.ts';
import type { Checkout } from './checkout.ts';
import { digest } from './digest.ts';
import { RunFiles } from './run-files/layout.ts';
import { runsNeededBy } from './run-files/retention.ts';

const archivedRunSchema = z.object({ version: z.literal(1), spec: runSpecSchema, snapshot: snapshotSchema });
export type PastRun = Omit<z.infer<typeof archivedRunSchema>, 'version'>;

const ARCHIVE = 'plans';
/** Version 0.1 archived only pipelines, in a folder of that name. */
const ARCHIVES = [ARCHIVE, 'pipelines'];

/** Each of Task Master's tags is a plan of its own, with its own ids. */
const planKey = ({ branch, files: { plan, tool } }: RunSpec): string =>
  digest(`${branch} ${plan.path}${tool?.tag && tool.tag !== 'master' ? ` ${tool.tag}` : ''}`);

/** Deleting `.ralph/`, or cloning the repository again, makes every plan start afresh. */
function hasRunFiles(checkout: Checkout, { spec }: PastRun): boolean {
  const files = new RunFiles(checkout, spec);
  return existsSync(spec.options.job ? files.pipelines : files.run);
}

/** Retention may delete an archived run's own folder, but never the folders of its unfinished tasks. */
function hasNeededRunFiles(checkout: Checkout, run: PastRun): boolean {
  if (run.spec.options.job) return hasRunFiles(checkout, run);
  const { history } = new RunFiles(checkout, run.spec);
  return runsNeededBy(run.snapshot.state.records).every((runId) => existsSync(join(history, runId)));
}

function currentRun(checkout: Checkout): PastRun | null {
  const [spec, snapshot] = [checkout.spec.read(), checkout.snapshot.read()];
  return spec && snapshot?.state.runId === spec.runId ? { spec, snapshot } : null;
}

function archivedRuns(checkout: Checkout): (PastRun & { path: string })[] {
  return ARCHIVES.map((name) => checkout.privatePath(name))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.json'))
    .flatMap((path) => {
      const run = new JsonFile(path, archivedRunSchema).read();
      return run ? { ...run, path } : [];
    });
}

/** The last run of each plan on each branch, newest first. A named run has its own, and side jobs have none. */
function lastRuns(checkout: Checkout): (PastRun & { resumable: boolean })[] {
  const own = checkout.name ? checkout : checkout.main;
  const current = currentRun(own);
  const runs = [
    ...(current ? [{ ...current, resumable: hasRunFiles(own, current) }] : []),
    ...archivedRuns(own)
      .sort((a, b) => b.spec.runId.localeCompare(a.spec.runId))
      .map((run) => ({ ...run, resumable: hasNeededRunFiles(own, run) })),
  ];
  const keys = runs.map(({ spec }) => planKey(spec));
  return runs.filter(({ spec }, index) => keys.indexOf(planKey(spec)) === index);
}

/** Stores the current run under its plan and branch. Call this before another run takes its place. */
export function archiveCurrentRun(checkout: Checkout): void {
  const run = currentRun(checkout);
  if (!run) return;
  const key = planKey(run.spec);
  const file = new JsonFile(checkout.privatePath(ARCHIVE, `${key}.json`), archivedRunSchema);
  // A pipeline's spec also says which branch it started from, which stays true without its run files.
  const keep = !!run.spec.options.job || hasRunFiles(checkout, run);
  if (keep) file.write({ version: 1, ...run });
  for (const { spec, path } of archivedRuns(checkout))
    if (planKey(spec) === key && !(keep && path === file.path)) rmSync(path);
}

export function forgetArchivedRuns(checkout: Checkout): void {
  for (const name of ARCHIVES) rmSync(checkout.privatePath(name), { recursive: true, force: true });
}

/** The last run on a branch, of any plan. */
export function lastRunOn(checkout: Checkout, branch: string): PastRun | null {
  return lastRuns(checkout).find(({ spec }) => spec.branch === branch) ?? null;
}

/** For each plan and branch, the run whose attempts and dead letters the next run inherits. Newest first. */
export function resumableRuns(checkout: Checkout): PastRun[] {
  return lastRuns(checkout).filter(({ resumable }) => resumable);
}

/** The run that a new run with this spec inherits from. */
export function previousRun(checkout: Checkout, spec: RunSpec): PastRun | undefined {
  return resumableRuns(checkout).find((run) => planKey(run.spec) === planKey(spec));
}

/** The records of the unfinished tasks of every plan. */
export function recordsOfAllPlans(checkout: Checkout): PastRun['snapshot']['state']['records'] {
  return resumableRuns(checkout).flatMap(({ snapshot }) => snapshot.state.records);
}
