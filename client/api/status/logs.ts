import type { StampedEvent } from '../../../domain/reporting/events.ts';
import type { Status } from '../../../domain/reporting/status.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { earlierEvents, requireRun, watchRun } from './watch.ts';

export interface LogBatch {
  events: StampedEvent[];
  /** The run's status after these events. Absent for the events of earlier runs. */
  status?: Status;
}

/**
 * Yields the events of the last run, or the events of one task in every run. `task` is an id or a title.
 * With `follow`, keeps yielding until the run ends.
 */
export async function* readLogs(
  checkout: Checkout,
  { task, follow }: { task?: string; follow?: boolean },
): AsyncGenerator<LogBatch> {
  const taskId = task === undefined ? undefined : pickTask(requireRun(checkout).snapshot.tasks, task).id;
  const isWanted = (event: StampedEvent): boolean =>
    taskId === undefined || ('taskId' in event && event.taskId === taskId);
  if (taskId !== undefined)
    for (const event of earlierEvents(checkout)) if (isWanted(event)) yield { events: [event] };
  for await (const { events, status } of watchRun(checkout)) {
    yield { events: events.filter(isWanted), status };
    if (!follow) return;
  }
}
