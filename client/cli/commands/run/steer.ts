import { UserError } from '../../../api/errors.ts';
import { describeBackgroundWork } from '../../../api/forge/background.ts';
import { updateGuidance } from '../../../api/guidance.ts';
import * as control from '../../../api/run/control.ts';
import { readStatus } from '../../../api/status/index.ts';
import type { Status } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { plain, print, printJson, say } from '../../output/terminal.ts';

const NO_RUN = 'No run is open in this checkout.';

/** A person who wants everything to stop must not be left believing that nothing is running. */
async function reportNoRun(globals: GlobalOptions): Promise<undefined> {
  const background = await describeBackgroundWork(checkoutOf(globals));
  if (background)
    throw new UserError('This checkout has no open run of its own, so nothing was stopped.', background);
  return report(globals, NO_RUN);
}

/** Prints the result of a command, with the run's status for `--json`. */
async function answer(globals: GlobalOptions, message: (status: Status) => string): Promise<undefined> {
  const status = await readStatus(checkoutOf(globals), globals.cwd);
  if (globals.json) printJson({ ...status, message: message(status) });
  else print(plain(message(status)));
  return undefined;
}

export function report(globals: GlobalOptions, message: string): Promise<undefined> {
  return answer(globals, () => message);
}

/** For a command that gives the run more work. Adds how to watch that work, or what holds it back. */
export function reportWork(globals: GlobalOptions, message: string): Promise<undefined> {
  return answer(globals, ({ state }) =>
    state === 'paused' || state === 'stopping'
      ? `${message} The run is ${state}; \`ralph resume\` carries on.`
      : `${message} Watch it with \`ralph attach\`.`,
  );
}

export async function pause(globals: GlobalOptions): Promise<undefined> {
  const open = await control.pause(checkoutOf(globals), say);
  return open
    ? report(globals, 'Paused: no new attempt will start. Continue with `ralph resume`.')
    : reportNoRun(globals);
}

export async function resume(globals: GlobalOptions, options: control.ResumeOptions): Promise<undefined> {
  await control.resume(checkoutOf(globals), say, options);
  return reportWork(globals, 'The run carries on.');
}

export async function stop(globals: GlobalOptions, { now = false }): Promise<undefined> {
  if ((await control.stop(checkoutOf(globals), say, now)) === 'no_run') return reportNoRun(globals);
  const pending = now
    ? 'Stopping; `ralph status` shows when it has.'
    : 'The run ends after the current attempt. `ralph stop --now` ends it at once.';
  return answer(globals, ({ ending }) => (ending ? `${ending.message} ${ending.next}` : pending));
}

export async function steer(globals: GlobalOptions, words: string[], { clear = false }): Promise<undefined> {
  const guidance = await updateGuidance(checkoutOf(globals), { clear, add: words.join(' ').trim() });
  if (globals.json) printJson({ guidance });
  else if (guidance.length === 0) print('There is no guidance. Add some with `ralph steer "…"`.');
  else print('From the next attempt on, every prompt has:', ...guidance.map((one) => `- ${plain(one)}`));
  return undefined;
}
