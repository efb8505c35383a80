import { EXIT } from '../../../api/errors.ts';
import { eventLines } from '../../../api/format/events.ts';
import { readLogs } from '../../../api/status/logs.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { follow } from '../../output/follow.ts';
import { stopLines } from '../../output/status-lines.ts';
import { paint, print, printJson } from '../../output/terminal.ts';

export function attach(globals: GlobalOptions): Promise<number> {
  process.on('SIGINT', () => process.exit(EXIT.done));
  return follow(checkoutOf(globals), globals, 'Ctrl-C detaches and leaves the run going.');
}

export async function logs(
  globals: GlobalOptions,
  named: string | undefined,
  flags: { task?: string; follow?: boolean },
): Promise<undefined> {
  const task = named ?? flags.task;
  for await (const { events, status } of readLogs(checkoutOf(globals), { task, follow: flags.follow })) {
    const tagged = task === undefined && (status?.parallel ?? 1) > 1;
    for (const event of events) {
      const time = paint('dim', new Date(event.timestamp).toTimeString().slice(0, 8));
      if (globals.json) printJson(event);
      else print(...eventLines(event, { verbose: true, tagged, paint }).map((line) => `${time} ${line}`));
    }
    if (status?.ending && task === undefined && !globals.json) print(...stopLines(status));
  }
  return undefined;
}
