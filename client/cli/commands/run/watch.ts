import { EXIT } from '../../../api/errors.ts';
import { eventLines } from '../../../api/format/events.ts';
import { mask } from '../../../api/masking.ts';
import { readLogs } from '../../../api/status/logs.ts';
import { requireRun } from '../../../api/status/watch.ts';
import type { StampedEvent } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { follow } from '../../output/follow.ts';
import { stopLines } from '../../output/status-lines.ts';
import { paint, plain, printAll } from '../../output/terminal.ts';

export function attach(globals: GlobalOptions): Promise<number> {
  process.on('SIGINT', () => process.exit(EXIT.done));
  return follow(checkoutOf(globals), globals, 'Ctrl-C detaches and leaves the run going.', { joined: true });
}

function logEntry(event: StampedEvent, tagged: boolean): string {
  const time = paint('dim', new Date(event.timestamp).toTimeString().slice(0, 8));
  return eventLines(event, { verbose: true, tagged, paint })
    .map((line) => `${time} ${line}`)
    .join('\n');
}

export async function logs(
  globals: GlobalOptions,
  named: string | undefined,
  flags: { task?: string; follow?: boolean; tail?: number; filter?: string },
): Promise<undefined> {
  const task = named ?? flags.task;
  const wanted = flags.filter?.toLowerCase();
  const isWanted = (line: string): boolean => !wanted || plain(line).toLowerCase().includes(wanted);
  const checkout = checkoutOf(globals);
  let { parallel } = requireRun(checkout).snapshot.state.limits;
  // Mask an entry before splitting it, because a secret may span several lines.
  const wantedLines = (entry: string): string[] => (entry ? mask(entry).split('\n').filter(isWanted) : []);
  const linesOf = (event: StampedEvent): string[] =>
    wantedLines(globals.json ? JSON.stringify(event) : logEntry(event, task === undefined && parallel > 1));

  let { tail } = flags;
  const last = tail
    ? { count: tail, matches: (event: StampedEvent) => linesOf(event).length > 0 }
    : undefined;
  let unprinted: string[] = [];
  for await (const { events, status } of readLogs(checkout, { task, follow: flags.follow, last })) {
    parallel = status?.parallel ?? parallel;
    const ending = status?.ending && task === undefined && !globals.json ? stopLines(status).join('\n') : '';
    unprinted = [...unprinted, ...events.flatMap(linesOf), ...wantedLines(ending)].slice(tail ? -tail : 0);
    // The first batch with a status completes the log so far. Later lines are new, and are all printed.
    if (status) tail = undefined;
    if (!tail) printAll(unprinted.splice(0));
  }
  return undefined;
}
