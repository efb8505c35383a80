import { EXIT } from '../../../domain/ending.ts';
import { UserError } from '../../../domain/errors.ts';
import type { StampedEvent } from '../../../domain/events.ts';
import { listed } from '../../../domain/text.ts';
import { earlierEvents, requireRun, watchRun } from '../../watch.ts';
import { eventLines } from '../event-lines.ts';
import { follow } from '../follow.ts';
import { type Common, checkoutOf } from '../options.ts';
import { paint, print, printJson } from '../output.ts';
import { endingLines } from '../status-lines.ts';

export function attach(common: Common): Promise<number> {
  process.on('SIGINT', () => process.exit(EXIT.done));
  return follow(checkoutOf(common), common, 'Ctrl-C detaches and leaves the run going.');
}

export async function logs(
  common: Common,
  named: string | undefined,
  flags: { task?: string; follow?: boolean },
): Promise<undefined> {
  const checkout = checkoutOf(common);
  const taskId = named ?? flags.task;
  const ids = requireRun(checkout).snapshot.tasks.map((task) => task.id);
  if (taskId !== undefined && !ids.includes(taskId))
    throw new UserError(`The plan has no task ${taskId}.`, `Its tasks are ${listed(ids)}.`);

  const show = (events: Iterable<StampedEvent>): void => {
    for (const event of events) {
      if (taskId !== undefined && !('taskId' in event && event.taskId === taskId)) continue;
      const time = paint('dim', new Date(event.timestamp).toTimeString().slice(0, 8));
      if (common.json) printJson(event);
      else print(...eventLines(event, true).map((line) => `${time} ${line}`));
    }
  };
  if (taskId !== undefined) show(earlierEvents(checkout));
  for await (const { events, status } of watchRun(checkout)) {
    show(events);
    if (status.ending && taskId === undefined && !common.json) print(...endingLines(status));
    if (!flags.follow) break;
  }
  return undefined;
}
