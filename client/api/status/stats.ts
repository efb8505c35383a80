import { type Stats, statsOf } from '../../../domain/ledger/stats.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { readStatus } from './index.ts';

export type { Results } from '../../../domain/ledger/stats.ts';
export type PlanStats = Stats & { version: 1; plan: string | null };

/** How each builder has done in all runs of the last run's plan. Works without the engine. */
export async function readStats(checkout: Checkout, cwd: string): Promise<PlanStats> {
  const { plan, tasks, otherEntries } = await readStatus(checkout, cwd);
  return { version: 1, plan, ...statsOf(tasks, otherEntries) };
}
