import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, RunName } from '../../../activities/forge/backend.ts';
import { notThisRun } from '../../../activities/index.ts';
import { Obstacle } from '../../../domain/errors.ts';
import type { PollingInput } from '../../../domain/follow/polling.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import type { Command } from '../../../domain/run/commands.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import { Git } from '../../../workspace/git/git.ts';
import { withAbsolutePaths } from '../../../workspace/remote/run-manifest.ts';
import { removeNamedRun } from '../maintenance/named-runs.ts';
import { preflight } from '../preflight/index.ts';
import { stop } from '../run/control.ts';
import { launch } from '../run/launch.ts';
import { mayBeOpen, withOpenRun } from '../run/runtime.ts';
import { LocalWorkflows } from './local-workflows.ts';
import { followSpecOfRun } from './spec.ts';

/** Each round runs the project's checks, and a base that moves gives every pull request a round at once. */
const MOST_ROUNDS = 3;
/** A worker releases a run within a few seconds of its end. */
const REMOVAL = { tries: 20, waitMs: 500 };

const silent = (): void => {};

/** Runs the work of a backlog and of followed pull requests as named runs on this machine. */
export class LocalBackend extends LocalWorkflows implements Backend {
  readonly project = basename(this.checkout.root);
  readonly git = new Git(this.checkout.root);

  save(input: PollingInput): void {
    this.records.write(input);
  }

  async specOfPipeline(runId: string): ReturnType<Backend['specOfPipeline']> {
    const spec = this.checkout.spec.read();
    if (spec?.runId !== runId || !spec.options.job) throw notThisRun();
    return { spec: await followSpecOfRun(this.git, spec), job: spec.options.job };
  }

  async readRun({ name, branch }: RunName): ReturnType<Backend['readRun']> {
    const run = this.checkout.named(name);
    if (mayBeOpen(run) && !isServed(run))
      await withLock(startLock(run), () => withOpenRun(run, silent, ({ serve }) => serve()));
    const [spec, snapshot] = [run.spec.read(), run.snapshot.read()];
    return spec?.branch === branch && snapshot?.state.runId === spec.runId ? { spec, snapshot } : null;
  }

  hasRoomForRound(): boolean {
    const working = this.checkout.namedRuns.filter(
      (run) =>
        run.snapshot.read()?.state.stopReason === null &&
        run.spec.read()?.options.job?.repair &&
        isServed(run),
    );
    return working.length < MOST_ROUNDS;
  }

  startRun(_: FollowSpec, options: RunOptions & RunName, commands?: Command[]): Promise<void> {
    return withLock(startLock(this.checkout.named(options.name)), async () =>
      launch(
        await preflight(withAbsolutePaths(options, this.checkout.root)),
        silent,
        commands && { commands },
      ),
    );
  }

  async stopRun({ name }: RunName): Promise<void> {
    const run = this.checkout.named(name);
    if (mayBeOpen(run) && (await stop(run, silent, true)) === 'stopping')
      throw new Obstacle(`The run ${name} has not stopped yet.`, `See \`ralph status --run ${name}\`.`);
  }

  async removeRun(name: string): Promise<void> {
    if (!this.checkout.named(name).spec.read()) return;
    await this.stopRun({ name, branch: '' });
    for (let tries = 0; tries < REMOVAL.tries && !(await removeNamedRun(this.checkout, name)); tries++)
      await sleep(REMOVAL.waitMs);
  }
}
