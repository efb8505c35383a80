import { UserError } from '../../../domain/errors.ts';
import type { Command } from '../../../domain/run/commands.ts';
import type { RunOptions, RunSpec } from '../../../domain/run/spec.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { LimitOptions } from './limits.ts';
import { RunClosedError } from './run-closed.ts';
import { mayBeOpen, type OpenRun, type Say, withOpenRun } from './runtime.ts';

/** Calls `work` with the open run, local or on a team's workers. Returns undefined if no run is open. */
async function withRun<Result>(
  checkout: Checkout,
  say: Say,
  work: (run: OpenRun) => Promise<Result>,
): Promise<Result | undefined> {
  if (!mayBeOpen(checkout)) return undefined;
  const connect = remoteViewFile(checkout).read()
    ? (await import('../remote/steer.ts')).withRemoteRun
    : withOpenRun;
  return connect(checkout, say, work).catch((error) => {
    if (error instanceof RunClosedError) return undefined;
    throw error;
  });
}

function locked<Result>(checkout: Checkout, work: () => Promise<Result>): Promise<Result> {
  return withLock(startLock(checkout), work);
}

/** Returns whether a run was open. */
export async function pause(checkout: Checkout, say: Say): Promise<boolean> {
  return !!(await locked(checkout, () => withRun(checkout, say, (run) => run.send({ kind: 'pause' }))));
}

/** Has a run read the plan again, if it is waiting on set-aside tasks or may have a free slot. */
export async function wake(checkout: Checkout): Promise<void> {
  const state = checkout.snapshot.read()?.state;
  if (!state || !isServed(checkout)) return;
  if (state.stopReason ? state.stopReason.reason !== 'set_aside' : state.limits.parallel === 1) return;
  await locked(checkout, () =>
    withRun(
      checkout,
      () => {},
      (run) => run.send({ kind: 'wake' }),
    ),
  );
}

/** `stopping`: the run is still finishing its attempts or, with `now`, is slow to close. */
export async function stop(
  checkout: Checkout,
  say: Say,
  now: boolean,
): Promise<'no_run' | 'stopping' | 'stopped'> {
  const result = await locked(checkout, () =>
    withRun(checkout, say, async (run) => {
      if (now) await run.cancel();
      else if ((await run.send({ kind: 'stop' })).activeAgents > 0) return 'stopping';
      return (await run.closed()) ? 'stopped' : 'stopping';
    }),
  );
  return result ?? 'no_run';
}

export type ResumeOptions = LimitOptions & Pick<RunOptions, 'noReview'>;

/** Continues the run with this shell's environment, and with any new options. */
export async function resume(
  checkout: Checkout,
  say: Say,
  { noReview, ...limits }: ResumeOptions = {},
): Promise<void> {
  const { changeLimits } = await import('./limits.ts');
  await sendCommands(checkout, say, [
    { kind: 'limit', ...(await changeLimits(checkout, limits)) },
    ...(noReview ? [disableReview(checkout)] : []),
    { kind: 'resume' },
  ]);
}

/** Saves `--no-review` in the run's options, so that it still applies after a later resume. Returns its command. */
function disableReview(checkout: Checkout): Command {
  const spec = checkout.spec.read();
  if (spec)
    checkout.spec.write({
      ...spec,
      reviewEnabled: false,
      reviewEach: false,
      options: { ...spec.options, noReview: true, reviewEach: undefined },
    });
  return { kind: 'disable_review' };
}

/** Before one of these commands, a run takes in the settings that have changed. */
const STARTS_WORK: Command['kind'][] = ['resume', 'requeue', 'redo', 'recover', 'submit', 'reject'];

/**
 * Sends commands to the run. If it has closed, a new run with the same options is started with the commands
 * applied, and those in `ifClosed` too. Returns whether the run was open.
 */
export async function sendCommands(
  checkout: Checkout,
  say: Say,
  commands: readonly Command[],
  ifClosed: readonly Command[] = [],
): Promise<boolean> {
  const spec = checkout.spec.read();
  if (!spec)
    throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
  return locked(checkout, async () => {
    // A run that stopped because of its provider needs this shell's keys, whatever the command is.
    const needsKeys = checkout.snapshot.read()?.state.stopReason?.reason === 'provider';
    const resuming = commands.some(({ kind }) => kind === 'resume');
    const startsWork = commands.some(({ kind }) => STARTS_WORK.includes(kind));
    const isRemote = !!remoteViewFile(checkout).read();
    if (startsWork && isRemote && (await replaceTeamRun(checkout, say, spec, commands))) return false;
    const settings = startsWork && !isRemote && (await import('./changed-settings.ts'));
    const changed = settings && (await settings.reportChangedSettings(checkout, spec, say));
    const wasOpen = await withRun(checkout, say, async (run) => {
      const configure = changed ? await settings.reconfigure(checkout, spec) : [];
      // Replace the worker first, or the old one would continue with the old keys.
      if (needsKeys || resuming || changed) await run.serve({ fresh: true });
      await run.send(
        ...configure,
        ...commands,
        ...(needsKeys && !resuming ? [{ kind: 'resume' } as const] : []),
      );
      return true;
    });
    if (!wasOpen) await restart(checkout, say, spec, [...commands, ...ifClosed]);
    return !!wasOpen;
  });
}

/** If the user has corrected the settings of a team's run, starts a run with them. Returns whether it did. */
async function replaceTeamRun(
  checkout: Checkout,
  say: Say,
  spec: RunSpec,
  commands: readonly Command[],
): Promise<boolean> {
  const corrected = await (await import('../remote/changed-settings.ts')).correctedSettings(checkout, say);
  if (!corrected) return false;
  // A submission replaces a run that waits for a person. A paused run must be stopped first.
  const isPaused = checkout.snapshot.read()?.state.stopReason === null;
  if (isPaused) await withRun(checkout, say, (run) => run.send({ kind: 'stop' }).then(run.closed));
  const all = isPaused ? [{ kind: 'pause' } as const, ...commands] : commands;
  const { resubmit } = await import('../remote/submit.ts');
  if (await resubmit(checkout, say, spec.options, all, corrected))
    throw new UserError('Someone else has continued the run, so nothing was changed.', 'Try again.');
  return true;
}

async function restart(
  checkout: Checkout,
  say: Say,
  spec: RunSpec,
  commands: readonly Command[],
): Promise<void> {
  if (remoteViewFile(checkout).read()) {
    await (await import('../remote/submit.ts')).resubmit(checkout, say, spec.options, commands);
    return;
  }
  const [{ launch }, { preflight }] = await Promise.all([
    import('./launch.ts'),
    import('../preflight/index.ts'),
  ]);
  // Approving handed-in work needs no agent, and none may be installed.
  const verifyOnly = spec.verifyOnly && commands.some(({ kind }) => kind === 'approve');
  await launch(await preflight(spec.options, { verifyOnly }), say, { commands });
}
