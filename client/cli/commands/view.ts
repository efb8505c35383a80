import type { StampedEvent } from '../../../domain/reporting/events.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import { earlierEvents, requireRun, watchRun } from '../../api/status/watch.ts';
import { type Common, checkoutOf } from '../options.ts';
import { eventLines } from '../output/event-lines.ts';
import { follow } from '../output/follow.ts';
import { endingLines } from '../output/status-lines.ts';
import { paint, print, printJson } from '../output/terminal.ts';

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
  const name = named ?? flags.task;
  const taskId = name === undefined ? undefined : pickTask(requireRun(checkout).snapshot.tasks, name).id;

  const several = taskId === undefined && requireRun(checkout).snapshot.state.limits.parallel > 1;
  const show = (events: Iterable<StampedEvent>): void => {
    for (const event of events) {
      if (taskId !== undefined && !('taskId' in event && event.taskId === taskId)) continue;
      const time = paint('dim', new Date(event.timestamp).toTimeString().slice(0, 8));
      if (common.json) printJson(event);
      else print(...eventLines(event, true, several).map((line) => `${time} ${line}`));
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
