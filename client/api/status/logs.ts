import type { StampedEvent } from '../../../domain/reporting/events.ts';
import type { Status } from '../../../domain/reporting/status.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { JournalReader } from '../../../workspace/store/run-files/journal.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { isEnding, requireRun, watchJournal } from './watch.ts';

export interface LogBatch {
  events: StampedEvent[];
  /** The run's status after these events. Absent until the batch that completes the log so far. */
  status?: Status;
}

interface LogChoice {
  /** An id or a title. */
  task?: string;
  follow?: boolean;
  /** Of the events so far, only the last `count` that match are wanted. */
  last?: { count: number; matches(event: StampedEvent): boolean };
}

function lastEvents(
  journals: readonly JournalReader[],
  { count, matches }: NonNullable<LogChoice['last']>,
): StampedEvent[] {
  let found: StampedEvent[] = [];
  for (const journal of journals.toReversed()) {
    found = [
      ...journal.readLast(count - found.length, (event) => !isEnding(event) && matches(event)),
      ...found,
    ];
    if (found.length === count) break;
  }
  return found;
}

/**
 * Yields the events of the last run, or the events of one task in every run. With `follow`, keeps yielding until
 * the run ends.
 */
export async function* readLogs(
  checkout: Checkout,
  { task, follow, last }: LogChoice,
): AsyncGenerator<LogBatch> {
  const { spec, snapshot } = requireRun(checkout);
  const taskId = task === undefined ? undefined : pickTask(snapshot.tasks, task).id;
  const journalOf = (runId: string): JournalReader =>
    new JournalReader(new RunFiles(checkout, { ...spec, runId }).journal, { taskId });
  const earlier =
    taskId === undefined ? [] : namesIn(new RunFiles(checkout, spec).history).filter((id) => id < spec.runId);
  const current = journalOf(spec.runId);
  const journals = [...earlier.map(journalOf), current];

  if (last) yield { events: lastEvents(journals, last) };
  else
    for (const journal of journals)
      for (const events of journal.readBatches())
        yield { events: events.filter((event) => !isEnding(event)) };
  for await (const { events, status } of watchJournal(checkout, current)) {
    yield { events, status };
    if (!follow) return;
  }
}
