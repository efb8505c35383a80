import { sumOf } from '../../../domain/ledger/entries.ts';
import { type JobRun, type Stats, statsOf } from '../../../domain/ledger/stats.ts';
import { NoPlanError } from '../../../workspace/plan/files/locate.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { listPipelines } from '../pipeline/records.ts';
import { readStatus } from './index.ts';
import { statusesOfNamedRuns } from './runs/past-runs.ts';

export type { Results } from '../../../domain/ledger/stats.ts';
export type PlanStats = Stats & { version: 1; plan: string | null };

/** The jobs that call agents, and whose calls are in no plan's ledger. */
const JOBS = ['interview', 'spec', 'seed', 'review'];

function jobRuns(checkout: Checkout, cwd: string): JobRun[] {
  return listPipelines(checkout, cwd)
    .filter(({ job }) => JOBS.includes(job))
    .map(({ job, usage, phases }) => ({
      job,
      usage,
      durationMs: sumOf(phases.map((one) => one.durationMs)),
    }));
}

/** How each builder has done in all runs of the last run's plan, and in the named runs. Works without the engine. */
export async function readStats(checkout: Checkout, cwd: string): Promise<PlanStats> {
  const named = checkout.name ? [] : await statusesOfNamedRuns(checkout, cwd);
  const own = await readStatus(checkout, cwd).catch((error) => {
    if (error instanceof NoPlanError && named.length > 0) return { plan: null, tasks: [], otherEntries: [] };
    throw error;
  });
  const tasks = named.flatMap(({ name, status }) =>
    status.tasks.map((task) => ({ ...task, id: `${name}/${task.id}` })),
  );
  const otherEntries = named.flatMap(({ status }) => status.otherEntries);
  return {
    version: 1,
    plan: own.plan,
    ...statsOf([...own.tasks, ...tasks], [...own.otherEntries, ...otherEntries], jobRuns(checkout, cwd)),
  };
}
