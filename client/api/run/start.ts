import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../../domain/errors.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { namedPlan } from '../../../workspace/plan/files/locate.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { checkoutForRun } from '../context.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import { type Continuation, launch } from './launch.ts';
import { changeLimits } from './limits.ts';
import { RunClosedError } from './run-closed.ts';
import { mayBeOpen, type OpenRun, type Say, withOpenRun } from './runtime.ts';

export interface RunObserver {
  say: Say;
  /** Called after the preflight checks, before any agent starts. */
  ready(preflight: Preflight): void;
}

export type Started = { joined: false } | { joined: true; ignored: string[]; paused: boolean };

/** Starts a run, or joins the one that is already running in this checkout. With `continuation`, it shares the last run's budget. */
export async function startRun(
  asked: RunOptions,
  observer: RunObserver,
  continuation?: Continuation,
): Promise<Started> {
  const checkout = checkoutForRun(asked);
  if (remoteViewFile(new Checkout(checkout.home, checkout.root)).read()) {
    const joined = await (await import('../remote/submit.ts')).resubmit(checkout, observer.say, asked);
    return joined ? { joined, ignored: [], paused: false } : { joined };
  }
  const options = { ...asked, ...(asked.plan !== undefined && { plan: namedPlan(asked.plan, asked.cwd) }) };
  // Refuse bad input before anything is written, even the lock.
  let ready = mayBeOpen(checkout) ? undefined : await preflight(options);

  checkout.home.create();
  return withLock(startLock(checkout), async () => {
    const joined = await withOpenRun(checkout, observer.say, async (run) => {
      const running = checkout.spec.read()?.options ?? options;
      await run.serve();

      const state = checkout.snapshot.read()?.state;
      if (!state) return undefined;
      const other = options.job && (checkout.isSideJob || !running.job || running.branch !== options.branch);
      if (other && state.stopReason === null) {
        throw new UserError(
          `${running.job ? `"${running.job.title}"` : 'A run'} is in progress in this checkout.`,
          checkout.isSideJob
            ? 'Wait for it to finish.'
            : 'Watch it with `ralph attach`, or end it with `ralph stop`.',
        );
      }
      if (state.stopReason === null && !state.stopping)
        return { ...(await join(checkout, run, running, options)), paused: state.paused };
      if (state.stopReason === null)
        throw new UserError(
          'The open run is stopping.',
          'Wait for it with `ralph attach`, or use `ralph stop --now`.',
        );
      // The open run is only waiting for a person. Replace it with a run that has its options, plus the new ones.
      ready = await preflight(mergeOptions(running, options));
      await run.send({ kind: 'stop' }).catch(ignoreClosed);
      await run.closed();
      return undefined;
    });
    if (joined) return joined;
    ready ??= await preflight(options);
    observer.ready(ready);
    await launch(ready, observer.say, continuation);
    return { joined: false };
  });
}

function ignoreClosed(error: unknown): void {
  if (!(error instanceof RunClosedError)) throw error;
}

export function mergeOptions(before: RunOptions, now: RunOptions): RunOptions {
  if (now.job || before.job || (now.plan !== undefined && now.plan !== before.plan)) return now;
  const { iterations, ...kept } = before;
  const otherAgent = now.provider !== undefined || now.agentCommand !== undefined;
  return {
    ...kept,
    ...(otherAgent && { provider: undefined, agentCommand: undefined, model: undefined }),
    ...((now.noReview || now.reviewEach) && { noReview: undefined, reviewEach: undefined }),
    ...now,
  };
}

async function join(
  checkout: Checkout,
  { send }: OpenRun,
  running: RunOptions,
  asked: RunOptions,
): Promise<{ joined: true; ignored: string[] }> {
  const { cwd, plan, job, iterations, maxCost, maxTokens, maxTime, parallel, ...rest } = asked;
  if (plan !== undefined && plan !== running.plan) {
    throw new UserError(
      `A run of ${running.plan} is open in this checkout.`,
      'Watch it with `ralph attach`, or end it with `ralph stop`.',
    );
  }
  const limits = await changeLimits(checkout, asked);
  // The run may end at any moment, in which case there is nothing left to limit.
  await send({ kind: 'limit', iterations, ...limits }).catch(ignoreClosed);
  const differing = Object.entries(rest).filter(
    ([key, value]) => !isDeepStrictEqual(value, running[key as keyof RunOptions]),
  );
  return {
    joined: true,
    ignored: differing.map(([key]) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`),
  };
}
