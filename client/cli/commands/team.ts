import { stripVTControlCharacters } from 'node:util';
import { openHome } from '../../api/context.ts';
import { UserError } from '../../api/errors.ts';
import { serveInForeground } from '../../api/maintenance/engine.ts';
import { pipelineOfPlan } from '../../api/pipeline/start.ts';
import type { Preflight } from '../../api/preflight/index.ts';
import { preflightRows } from '../../api/preflight/summary.ts';
import { repositoryAround } from '../../api/remote/cluster.ts';
import { addSchedule, listSchedules, removeSchedule, type Scheduled } from '../../api/remote/schedules.ts';
import { listAllRuns } from '../../api/status/all-runs.ts';
import { type Common, checkoutOf } from '../options.ts';
import { labelled, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { optionsOf, type RunFlags } from './run.ts';

const repositoryOf = ({ cwd, remote }: Common) => repositoryAround(cwd, remote ? remote.url : undefined);
const when = (time: string): string => new Date(time).toLocaleString();

export async function worker(
  common: Common,
  { slots, metrics }: { slots?: number; metrics?: string },
): Promise<undefined> {
  const telemetry = { metrics, json: common.json };
  if (common.remote) {
    const { serveRepository } = await import('../../api/remote/serve.ts');
    const describe = (ready: Preflight): string[] =>
      labelled(preflightRows(ready)).map(stripVTControlCharacters);
    await serveRepository(await repositoryOf(common), { ...telemetry, slots: slots ?? 1, describe });
  } else if (slots === undefined) await serveInForeground(checkoutOf(common), say, telemetry);
  else
    throw new UserError("--slots is for a team's worker.", 'Add --repo URL, or use `ralph run --parallel`.');
  return undefined;
}

export async function runs({ json }: Common): Promise<undefined> {
  const found = await listAllRuns(openHome());
  if (json) return void printJson({ runs: found });
  if (found.length === 0) print('There has been no run.');
  for (const { state, kind, repository, branch, startedAt } of found)
    print(
      `${plain(`${state.replace('_', ' ').padEnd(12)}${kind.padEnd(9)}${repository}  ${branch}`)}  ${paint('dim', when(startedAt))}`,
    );
  return undefined;
}

function scheduleLines({ name, what, branch, cron, timezone, next, last }: Scheduled): string[] {
  return labelled([
    ['Schedule', `${name}: ${what}, onto ${branch}`],
    ['When', `${cron} in ${timezone}`],
    ['Next', next && when(next)],
    ['Last', last && `${when(last.at)}: ${last.result}`],
  ]);
}

export async function add(
  common: Common,
  name: string,
  plan: string | undefined,
  { cron, timezone, pipeline, ...flags }: RunFlags & { cron: string; timezone?: string; pipeline?: boolean },
): Promise<undefined> {
  const what = pipeline ? await pipelineOfPlan(common.cwd, plan, { planApproved: true }) : { plan };
  const { schedule, warning } = await addSchedule(
    await repositoryOf(common),
    { name, cron, timezone: timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone },
    { iterations: null, ...optionsOf(common, what, flags) },
  );
  if (warning) say(warning);
  if (common.json) printJson(schedule);
  else print(...scheduleLines(schedule));
  return undefined;
}

export async function list(common: Common): Promise<undefined> {
  const schedules = await listSchedules(await repositoryOf(common));
  if (common.json) printJson({ schedules });
  else if (schedules.length === 0) print('There is no schedule. Add one with `ralph schedule add nightly`.');
  else print(...schedules.flatMap((one) => ['', ...scheduleLines(one)]).slice(1));
  return undefined;
}

export async function remove(common: Common, name: string): Promise<undefined> {
  await removeSchedule(await repositoryOf(common), name);
  if (common.json) printJson({ removed: name });
  else print(plain(`Removed the schedule ${name}.`));
  return undefined;
}
