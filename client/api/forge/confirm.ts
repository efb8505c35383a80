import { setTimeout as sleep } from 'node:timers/promises';
import { Obstacle } from '../../../domain/errors.ts';

/** A workflow first finishes the step that it is taking, which may be to start or stop a run. */
const TIMEOUT_MS = 180_000;
const RESEND_MS = 5000;
const POLL_MS = 100;

/** Sends a signal until it has had its effect. A workflow that is closing can miss the first. */
export async function sendUntil(
  send: () => Promise<unknown>,
  hasEffect: () => Promise<boolean>,
): Promise<void> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; ) {
    await send();
    for (const resendAt = Date.now() + RESEND_MS; Date.now() < resendAt; await sleep(POLL_MS))
      if (await hasEffect()) return;
  }
  throw new Obstacle(
    'The worker did not confirm the command within three minutes. It may still take effect.',
    'See `ralph pipeline list` or `ralph backlog status`, and `ralph doctor` for the state of the worker.',
  );
}
