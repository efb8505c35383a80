import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../domain/errors.ts';
import type { RunState } from '../domain/run-state.ts';
import { requeued } from '../domain/transitions.ts';
import { withLock } from '../worker/lock.ts';
import { isServed, startLock } from '../worker/records.ts';
import { pauseSignal, requeueSignal, resumeSignal, stopSignal } from '../workflows/messages.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { pickTask } from '../workspace/plan/identity.ts';
import { launch } from './launch.ts';
import { preflight } from './preflight/index.ts';
import { mayBeOpen, type OpenLoop, type Say, withOpenLoop } from './runtime.ts';
import { readStatus } from './status.ts';

const MIRROR_PATIENCE_MS = 30_000;

/** Waits until the mirror shows what was asked for, so that the next command sees it too. */
async function shown(
  checkout: Checkout,
  holds: (state: RunState, revision: number) => boolean,
): Promise<void> {
  for (
    const deadline = Date.now() + MIRROR_PATIENCE_MS;
    Date.now() < deadline && isServed(checkout);
    await sleep(20)
  ) {
    const snapshot = checkout.snapshot.read();
    if (!snapshot || holds(snapshot.state, snapshot.revision)) return;
  }
}

/** Sends something to the open run. Returns whether there was one. */
async function steer(
  checkout: Checkout,
  say: Say,
  send: (loop: OpenLoop) => Promise<void>,
): Promise<boolean> {
  if (!mayBeOpen(checkout)) return false;
  const sent = await withOpenLoop(checkout, say, (loop) =>
    send(loop).then(
      () => true,
      (error: Error) => {
        // The run ended by itself a moment ago.
        if (error.name === 'WorkflowNotFoundError') return false;
        throw error;
      },
    ),
  );
  return sent ?? false;
}

const locked = <Result>(checkout: Checkout, work: () => Promise<Result>): Promise<Result> =>
  withLock(startLock(checkout), work);

export function pause(checkout: Checkout, say: Say): Promise<boolean> {
  return locked(checkout, () =>
    steer(checkout, say, async ({ handle, serve }) => {
      await handle.signal(pauseSignal);
      await serve();
      await shown(checkout, (state) => state.paused || state.ending !== null);
    }),
  );
}

/** Has a run that waits on its set-aside tasks look at the plan again. Any other is left as it is. */
export async function wake(checkout: Checkout): Promise<void> {
  const before = checkout.snapshot.read();
  if (before?.state.ending?.reason !== 'set_aside' || before.state.paused || !isServed(checkout)) return;
  await locked(checkout, () =>
    steer(
      checkout,
      () => {},
      ({ handle }) => handle.signal(resumeSignal),
    ),
  );
  await shown(checkout, (_, revision) => revision > before.revision);
}

/** With `now`, returns once the agents are gone. */
export function stop(checkout: Checkout, say: Say, now: boolean): Promise<boolean> {
  return locked(checkout, () =>
    steer(checkout, say, async ({ handle, serve }) => {
      await (now ? handle.cancel() : handle.signal(stopSignal));
      await serve();
      await shown(
        checkout,
        (state) => !mayBeOpen(checkout) || (!now && state.stopping && state.active !== null),
      );
    }),
  );
}

/** Carries the run on with this shell's environment. One that has closed is started again with its options. */
export function resume(checkout: Checkout, say: Say): Promise<void> {
  return revive(
    checkout,
    say,
    (state) => state,
    async ({ handle, serve }) => {
      // The new worker comes first, or the old one would carry on with the old keys.
      await serve({ fresh: true });
      await handle.signal(resumeSignal);
    },
  );
}

export async function requeue(checkout: Checkout, say: Say, name: string, hint?: string): Promise<void> {
  const task = pickTask((await readStatus(checkout, checkout.root)).tasks, name);
  const taskId = task.id;
  if (task.status === 'done')
    throw new UserError(
      `${taskId} is done.`,
      'To have it done again, `git revert` its commit, or reopen it in the plan between runs.',
    );
  await revive(
    checkout,
    say,
    (state) => requeued(state, taskId, hint ?? null),
    async ({ handle, serve }) => {
      await handle.signal(requeueSignal, { taskId, hint });
      await serve();
    },
  );
}

async function revive(
  checkout: Checkout,
  say: Say,
  adjust: (state: RunState) => RunState,
  send: (loop: OpenLoop) => Promise<void>,
): Promise<void> {
  const options = checkout.spec.read()?.options;
  if (!options)
    throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
  await locked(checkout, async () => {
    const before = checkout.snapshot.read()?.revision ?? 0;
    if (await steer(checkout, say, send)) await shown(checkout, (_, revision) => revision > before);
    else await launch(await preflight(options), say, adjust);
  });
}
