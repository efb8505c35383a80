import { updateGuidance } from '../../../api/guidance.ts';
import * as control from '../../../api/run/control.ts';
import type { LimitOptions } from '../../../api/run/limits.ts';
import { readStatus } from '../../../api/status/index.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { plain, print, printJson, say } from '../../output/terminal.ts';

const NO_RUN = 'No run is open in this checkout.';
export const WATCH = 'Watch it with `ralph attach`.';

export async function answer(globals: GlobalOptions, message: string): Promise<undefined> {
  const status = await readStatus(checkoutOf(globals), globals.cwd);
  const held = status.state === 'paused' || status.state === 'stopping';
  const text = held
    ? message.replace(WATCH, `The run is ${status.state}; \`ralph resume\` carries on.`)
    : message;
  if (globals.json) printJson({ ...status, message: text });
  else print(plain(text));
  return undefined;
}

export async function pause(globals: GlobalOptions): Promise<undefined> {
  const open = await control.pause(checkoutOf(globals), say);
  return answer(globals, open ? 'Paused: no new attempt will start. Carry on with `ralph resume`.' : NO_RUN);
}

export async function resume(globals: GlobalOptions, caps: LimitOptions): Promise<undefined> {
  await control.resume(checkoutOf(globals), say, caps);
  return answer(globals, `The run carries on. ${WATCH}`);
}

export async function stop(globals: GlobalOptions, { now = false }): Promise<undefined> {
  const checkout = checkoutOf(globals);
  if (!(await control.stop(checkout, say, now))) return answer(globals, NO_RUN);
  const ended = checkout.snapshot.read()?.state.ending;
  const pending = now
    ? 'Stopping; `ralph status` shows when it has.'
    : 'The run ends after the current attempt. `ralph stop --now` ends it at once.';
  return answer(globals, ended ? `${ended.message} ${ended.next}` : pending);
}

export async function steer(globals: GlobalOptions, words: string[], { clear = false }): Promise<undefined> {
  const guidance = updateGuidance(checkoutOf(globals), { clear, add: words.join(' ').trim() });
  if (globals.json) printJson({ guidance });
  else if (guidance.length === 0) print('There is no guidance. Add some with `ralph steer "…"`.');
  else print('From the next attempt on, every prompt has:', ...guidance.map((one) => `- ${plain(one)}`));
  return undefined;
}
