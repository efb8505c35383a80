import { EXIT, UserError } from '../../api/errors.ts';
import { forgeTargetOf } from '../../api/forge/target.ts';
import { catchUpLines } from '../../api/format/catch-up.ts';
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
import { gateLines } from './gate.ts';
import { LiveView } from './live-view.ts';
import { remoteLines, stopLines, taskLines } from './status-lines.ts';
import { isTerminal, labelled, paint, plain, print, printAll, printJson, say } from './terminal.ts';

const MAX_STUCK_TASKS = 20;

const WHILE_RUNNING = 'Watch it in a browser with `ralph ui`.';
const DEMO_HINT = 'Ctrl-C ends the demo.';
const AFTERWARDS = '`ralph report` sums up the run, and `ralph ui` shows it in a browser.';

/**
 * Shows the run until it ends or waits for the user, and returns its exit code. With `joined`, a summary
 * replaces the events so far. JSON keeps them, because a script needs every event.
 */
export async function follow(
  checkout: Checkout,
  globals: GlobalOptions,
  keyHint: string,
  { quiet = false, since = '', joined = false } = {},
): Promise<number> {
  const { json, verbose, isDemo } = globals;
  const url = temporalUiUrl(checkout);
  const hints = isDemo ? [DEMO_HINT] : [...(checkout.isSideJob ? [] : [WHILE_RUNNING]), keyHint];
  const live = !json && isTerminal() ? new LiveView([...(url ? [url] : []), ...hints]) : undefined;
  process.once('exit', () => live?.clear());
  if (url && !live && !json && !since) print(`Web UI: ${url}`);

  let trouble: string | null = null;
  let catchingUp = joined && !json;
  const joinedAt = new Date(performance.timeOrigin).toISOString();
  for await (const frame of watchRun(checkout, { outputSince: catchingUp ? joinedAt : since })) {
    if (!live && frame.trouble && frame.trouble !== trouble) say(plain(frame.trouble));
    ({ trouble } = frame);
    // Filter only the first frame by time, because the clocks of a team's hosts may differ from this one.
    const from = catchingUp ? joinedAt : since;
    const events = frame.events.filter(({ timestamp }) => timestamp >= from);
    const earlier = frame.events.filter(({ timestamp }) => timestamp < from);
    if (catchingUp) print(...catchUpLines(frame.status, earlier, paint));
    catchingUp = false;
    const tagged = frame.state.limits.parallel > 1 || frame.state.active.length > 1;
    const lines = json
      ? events.map((event) => JSON.stringify(event))
      : events
          .filter(({ event }) => event !== 'plan' || !frame.state.pipeline?.route.includes('approve-plan'))
          .flatMap((event) => eventLines(event, { verbose, tagged, paint }));
    if (live) live.show(frame, lines);
    else printAll(lines);
    if (!frame.ending) continue;

    live?.clear();
    if (quiet && frame.ending.reason === 'done') return EXIT.done;
    if (!json && frame.ending.reason === 'approval') print(...(await planAtGateLines(checkout, frame)));
    const elapsed = runDurationMs(checkout, frame.state);
    if (json)
      printJson({
        ...closingEvent(frame, elapsed),
        timestamp: new Date().toISOString(),
      });
    else if (checkout.isSideJob || frame.state.counts === null) print('', ...stopLines(frame.status));
    else print(...closingLines(frame, elapsed, isDemo ? [] : [live && url, AFTERWARDS]));
    if (!json) print(...remoteLines(checkout));
    const followed = frame.state.stopReason?.publication?.followed;
    if (!followed) return STOP_CATEGORIES[frame.ending.reason].exitCode;
    const { showPull } = await import('../commands/forge/show-pull.ts');
    return showPull(globals, forgeTargetOf(checkout), followed);
  }
  return EXIT.workLeft;
}

/** A plan that needs approval is shown in full once it waits, in place of its event's short list. */
async function planAtGateLines(checkout: Checkout, { spec }: Frame): Promise<string[]> {
  const { showPlanAtGate } = await import('../../api/pipeline/gate.ts');
  try {
    const plan = await showPlanAtGate(checkout);
    if (!plan) return [];
    return [...gateLines(plan), ...(spec.projectCheck ? [`  After each: ${plain(spec.projectCheck)}`] : [])];
  } catch (error) {
    // A person has made the draft invalid since it was written.
    if (error instanceof UserError) return [paint('yellow', error.message)];
    throw error;
  }
}

/** For --detach: reports that the run has started. */
export async function detached(checkout: Checkout, { json }: GlobalOptions): Promise<number> {
  const { value: frame } = await watchRun(checkout, { withoutOutput: true }).next();
  if (json) printJson(frame.events[0]);
  else
    print(
      ...labelled([['Web UI', temporalUiUrl(checkout)]]),
      'The run continues in the background. Watch it with `ralph attach` or `ralph ui`; `ralph report` sums it up.',
    );
  return EXIT.done;
}

function closingLines(
  { state, status, spec }: Frame,
  elapsed: number,
  hints: (string | null | undefined)[],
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
    ...hints.flatMap((hint) => (hint ? paint('dim', hint) : [])),
    ...stopLines(status),
  ];
}
