import type { Task } from '../../../domain/plan/task.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { type Preflight, preflight } from './index.ts';

/** Works out a run's settings and the tasks that it would attempt, in order, without changing anything. */
export async function planDryRun(options: RunOptions): Promise<{ ready: Preflight; order: Task[] }> {
  const ready = await preflight(options);
  return { ready, order: plannedOrder(ready.plan.graph).slice(0, ready.spec.limits.iterations ?? undefined) };
}
