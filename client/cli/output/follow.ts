import { EXIT } from '../../api/errors.ts';
import { closingEvent } from '../../api/format/details.ts';
import { eventLines } from '../../api/format/events.ts';
import {
  describeUsage,
  formatDuration,
  needsPerson,
  plural,
  progressOf,
  proofCounts,
  STOP_CATEGORIES,
} from '../../api/format/index.ts';
import { runDurationMs, temporalUiUrl } from '../../api/status/details.ts';
import { type Frame, watchRun } from '../../api/status/watch.ts';
import type { Checkout } from '../../api/types.ts';
import type { GlobalOptions } from '../options.ts';
import { LiveView } from './live-view.ts';
import { remoteLines, stopLines, taskLines } from './status-lines.ts';
import { isTerminal, labelled, paint, plain, print, printJson, say } from './terminal.ts';

const MAX_STUCK_TASKS = 20;

/** Shows the run until it ends or waits for the user, and returns its exit code. */
export async function follow(
  checkout: Checkout,
  { json, verbose }: GlobalOptions,
  keyHint: string,
  { quiet = false, since = '' } = {},
): Promise<number> {
  const url = temporalUiUrl(checkout);
  const live = !json && isTerminal() ? new LiveView([...(url ? [url] : []), keyHint]) : undefined;
  process.once('exit', () => live?.clear());
  if (url && !live && !json && !since) print(`Web UI: ${url}`);

  let trouble: string | null = null;
  for await (const frame of watchRun(checkout)) {
    if (!live && frame.trouble && frame.trouble !== trouble) say(plain(frame.trouble));
    ({ trouble } = frame);
    const events = frame.events.filter(({ timestamp }) => timestamp >= since);
    const tagged = frame.state.limits.parallel > 1 || frame.state.active.length > 1;
    const lines = json
      ? events.map((event) => JSON.stringify(event))
      : events.flatMap((event) => eventLines(event, { verbose, tagged, paint }));
    if (live) live.show(frame, lines);
    else print(...lines);
    if (!frame.ending) continue;

    live?.clear();
    if (quiet && frame.ending.reason === 'done') return EXIT.done;
    const elapsed = runDurationMs(checkout, frame.state);
    if (json)
      printJson({
        ...closingEvent(frame, elapsed),
        timestamp: new Date().toISOString(),
      });
    else if (checkout.isSideJob || frame.state.counts === null) print('', ...stopLines(frame.status));
    else print(...closingLines(frame, elapsed, live && url));
    if (!json) print(...remoteLines(checkout));
    return STOP_CATEGORIES[frame.ending.reason].exitCode;
  }
  return EXIT.workLeft;
}

/** For --detach: reports that the run has started. */
export async function detached(checkout: Checkout, { json }: GlobalOptions): Promise<number> {
  const { value: frame } = await watchRun(checkout).next();
  if (json) printJson(frame.events[0]);
  else
    print(
      ...labelled([['Web UI', temporalUiUrl(checkout)]]),
      'The run continues in the background. Watch it with `ralph attach`.',
    );
  return EXIT.done;
}

function closingLines(
  { state, status, spec }: Frame,
  elapsed: number,
  url: string | null | undefined,
): string[] {
  const { done, total } = progressOf(status.tasks);
  const branch = spec.deliver && !status.undelivered ? spec.startBranch : spec.branch;
  const landed = `${plural(state.landed, 'commit')} on ${branch} from ${plural(state.iterations, 'attempt')}`;
  return [
    '',
    paint(
      'bold',
      `${done}/${total} tasks done${proofCounts(status.tasks)} · ${landed} · ${formatDuration(elapsed)} · ${describeUsage(state.usage)}`,
    ),
    ...taskLines(status.tasks.filter(needsPerson).slice(0, MAX_STUCK_TASKS)),
    ...(url ? [paint('dim', url)] : []),
    ...stopLines(status),
  ];
}
