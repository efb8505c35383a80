import { stripVTControlCharacters } from 'node:util';
import { openHome } from '../../api/context.ts';
import { UserError } from '../../api/errors.ts';
import { labelOf } from '../../api/format/index.ts';
import { serveInForeground } from '../../api/maintenance/engine.ts';
import { pipelineOfPlan } from '../../api/pipeline/start.ts';
import type { Preflight } from '../../api/preflight/index.ts';
import { preflightRows } from '../../api/preflight/summary.ts';
import { repositoryAround } from '../../api/remote/cluster.ts';
import {
  addSchedule,
  listSchedules,
  removeSchedule,
  type ScheduleSummary,
} from '../../api/remote/schedules.ts';
import { listAllRuns } from '../../api/status/runs/all-runs.ts';
import { checkoutOf, type GlobalOptions } from '../options.ts';
import { labelled, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { optionsOf, type RunFlags } from './run/start.ts';

const repositoryOf = ({ cwd, remote }: GlobalOptions) =>
  repositoryAround(cwd, remote ? remote.url : undefined);
const when = (time: string): string => new Date(time).toLocaleString();

export async function worker(
  globals: GlobalOptions,
  { slots, metrics }: { slots?: number; metrics?: string },
): Promise<undefined> {
  const telemetry = { metrics, json: globals.json };
  if (globals.remote) {
    const { serveRepository } = await import('../../api/remote/serve.ts');
    const describe = (ready: Preflight): string[] =>
      labelled(preflightRows(ready)).map(stripVTControlCharacters);
    await serveRepository(await repositoryOf(globals), { ...telemetry, slots: slots ?? 1, describe });
  } else if (slots === undefined) await serveInForeground(checkoutOf(globals), say, telemetry);
  else
    throw new UserError("--slots is for a team's worker.", 'Add --repo URL, or use `ralph run --parallel`.');
  return undefined;
}

export async function runs({ json }: GlobalOptions): Promise<undefined> {
  const found = await listAllRuns(openHome());
  if (json) return void printJson({ runs: found });
  if (found.length === 0) print('There has been no run.');
  for (const { state, kind, repository, name, branch, startedAt } of found)
    print(
      `${plain(`${`${labelOf(state)} `.padEnd(12)}${kind.padEnd(9)}${repository}  ${branch}${name ? `  --run ${name}` : ''}`)}  ${paint('dim', when(startedAt))}`,
    );
  return undefined;
}

function scheduleLines({ name, what, branch, cron, timezone, next, last }: ScheduleSummary): string[] {
  return labelled([
    ['Schedule', `${name}: ${what}, onto ${branch}`],
    ['When', `${cron} in ${timezone}`],
    ['Next', next && when(next)],
    ['Last', last && `${when(last.at)}: ${last.result}`],
  ]);
}

export async function add(
  globals: GlobalOptions,
  name: string,
  plan: string | undefined,
  { cron, timezone, pipeline, ...flags }: RunFlags & { cron: string; timezone?: string; pipeline?: boolean },
): Promise<undefined> {
  const what = pipeline ? await pipelineOfPlan(globals.cwd, plan, { planApproved: true }) : { plan };
  const { schedule, warning } = await addSchedule(
    await repositoryOf(globals),
    { name, cron, timezone: timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone },
    { iterations: null, ...optionsOf(globals, what, flags) },
  );
  if (warning) say(warning);
  if (globals.json) printJson(schedule);
  else print(...scheduleLines(schedule));
  return undefined;
}

export async function list(globals: GlobalOptions): Promise<undefined> {
  const schedules = await listSchedules(await repositoryOf(globals));
  if (globals.json) printJson({ schedules });
  else if (schedules.length === 0)
    print('There are no schedules. Add one with `ralph schedule add nightly`.');
  else print(...schedules.flatMap((one) => ['', ...scheduleLines(one)]).slice(1));
  return undefined;
}

export async function remove(globals: GlobalOptions, name: string): Promise<undefined> {
  await removeSchedule(await repositoryOf(globals), name);
  if (globals.json) printJson({ removed: name });
  else print(plain(`Removed the schedule ${name}.`));
  return undefined;
}
