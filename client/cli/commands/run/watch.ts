import { EXIT } from '../../../api/errors.ts';
import { eventLines } from '../../../api/format/events.ts';
import { mask } from '../../../api/masking.ts';
import { readLogs } from '../../../api/status/logs.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { follow } from '../../output/follow.ts';
import { stopLines } from '../../output/status-lines.ts';
import { paint, plain, print } from '../../output/terminal.ts';

export function attach(globals: GlobalOptions): Promise<number> {
  process.on('SIGINT', () => process.exit(EXIT.done));
  return follow(checkoutOf(globals), globals, 'Ctrl-C detaches and leaves the run going.', { joined: true });
}

export async function logs(
  globals: GlobalOptions,
  named: string | undefined,
  flags: { task?: string; follow?: boolean; tail?: number; filter?: string },
): Promise<undefined> {
  const task = named ?? flags.task;
  const wanted = flags.filter?.toLowerCase();
  const isWanted = (line: string): boolean => !wanted || plain(line).toLowerCase().includes(wanted);
  let { tail } = flags;
  let unprinted: string[] = [];
  for await (const { events, status } of readLogs(checkoutOf(globals), { task, follow: flags.follow })) {
    const tagged = task === undefined && (status?.parallel ?? 1) > 1;
    const entries = events.map((event) => {
      if (globals.json) return JSON.stringify(event);
      const time = paint('dim', new Date(event.timestamp).toTimeString().slice(0, 8));
      return eventLines(event, { verbose: true, tagged, paint })
        .map((line) => `${time} ${line}`)
        .join('\n');
    });
    if (status?.ending && task === undefined && !globals.json) entries.push(stopLines(status).join('\n'));
    // Mask an entry before splitting it, because a secret may span several lines.
    const lines = entries.filter(Boolean).flatMap((entry) => mask(entry).split('\n'));
    unprinted = [...unprinted, ...lines.filter(isWanted)].slice(tail ? -tail : 0);
    // The first batch with a status completes the log so far. Later lines are new, and are all printed.
    if (status) tail = undefined;
    if (!tail) for (const line of unprinted.splice(0)) print(line);
  }
  return undefined;
}
