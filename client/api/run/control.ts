import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../../domain/errors.ts';
import type { Command } from '../../../domain/run/commands.ts';
import { afterHandIn } from '../../../domain/run/spec.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { LimitOptions } from './limits.ts';
import { mayBeOpen, type OpenRun, type Say, withOpenRun } from './runtime.ts';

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
async function steer(checkout: Checkout, say: Say, send: (loop: OpenRun) => Promise<void>): Promise<boolean> {
  if (!mayBeOpen(checkout)) return false;
  const withLoop = remoteViewFile(checkout).read()
    ? (await import('../remote/steer.ts')).withRemoteRun
    : withOpenRun;
  const sent = await withLoop(checkout, say, (loop) =>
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
    steer(checkout, say, async ({ send, serve }) => {
      await send({ kind: 'pause' });
      await serve();
      await shown(checkout, (state) => state.paused || state.ending !== null);
    }),
  );
}

/** Has a run look at the plan again, if it waits on its set-aside tasks or has room for several agents. */
export async function wake(checkout: Checkout): Promise<void> {
  const before = checkout.snapshot.read();
  if (!before || !isServed(checkout)) return;
  const { ending, limits } = before.state;
  if (ending ? ending.reason !== 'set_aside' : limits.parallel === 1) return;
  await locked(checkout, () =>
    steer(
      checkout,
      () => {},
      ({ send }) => send({ kind: 'wake' }),
    ),
  );
  await shown(checkout, (_, revision) => revision > before.revision);
}

/** With `now`, returns once the agents are gone. */
export function stop(checkout: Checkout, say: Say, now: boolean): Promise<boolean> {
  return locked(checkout, () =>
    steer(checkout, say, async ({ handle, send, serve }) => {
      await (now ? handle.cancel() : send({ kind: 'stop' }));
      await serve();
      await shown(
        checkout,
        (state) => !mayBeOpen(checkout) || (!now && state.stopping && state.active.length > 0),
      );
    }),
  );
}

/** Carries the run on with this shell's environment, and with any new caps. */
export async function resume(checkout: Checkout, say: Say, caps: LimitOptions = {}): Promise<void> {
  const { changeLimits } = await import('./limits.ts');
  await request(checkout, say, [
    { kind: 'limit', ...(await changeLimits(checkout, caps)) },
    { kind: 'resume' },
  ]);
}

/**
 * Makes requests of the run. One that has closed is started again with its options, and with `ifClosed`
 * asked of it too. Returns whether it was open.
 */
export async function request(
  checkout: Checkout,
  say: Say,
  requests: readonly Command[],
  ifClosed: readonly Command[] = [],
): Promise<boolean> {
  const options = checkout.spec.read()?.options;
  if (!options)
    throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
  return locked(checkout, async () => {
    const before = checkout.snapshot.read();
    // A run that the provider halted needs this shell's keys, whatever is asked of it.
    const halted = before?.state.ending?.reason === 'provider';
    const resuming = halted || requests.some(({ kind }) => kind === 'resume');
    const open = await steer(checkout, say, async ({ send, serve }) => {
      // The new worker comes first, or the old one would carry on with the old keys.
      await serve({ fresh: resuming });
      for (const one of requests) await send(one);
      if (halted) await send({ kind: 'resume' });
    });
    if (open)
      await shown(
        checkout,
        (state, revision) => revision > (before?.revision ?? 0) && !(resuming && state.paused),
      );
    else if (remoteViewFile(checkout).read())
      await (await import('../remote/submit.ts')).resubmit(checkout, say, options, [
        ...requests,
        ...ifClosed,
      ]);
    else {
      const [{ launch }, { preflight }] = await Promise.all([
        import('./launch.ts'),
        import('../preflight/index.ts'),
      ]);
      const approves = requests.some(({ kind }) => kind === 'approve');
      await launch(await preflight(approves ? options : afterHandIn(options)), say, {
        requests: [...requests, ...ifClosed],
      });
    }
    return open;
  });
}
