// The main loop of a workflow that polls a forge: `pullRequest` and `backlog`.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  setCurrentDetails,
  setHandler,
} from '@temporalio/workflow';
import {
  isOpen,
  POLLING_MESSAGES,
  type PollingInput,
  TROUBLE_NOTICE_POLLS,
} from '../../domain/follow/polling.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { forge, forgeFiles } from './activities.ts';
import { cancelWhen } from './cancellation.ts';
import { failureMessage } from './failure.ts';
import { historyIsLong } from './history.ts';
import { isTeamRun } from './routing.ts';

/** After a failure, the wait grows with each poll up to this many times the usual one. */
const LONGEST_BACKOFF = 10;

export interface PollingDriver<Input extends PollingInput> {
  /** Polls, and acts on what it finds. Returns whether to poll again at once. */
  advance(): Promise<boolean>;
  /** Stops all work, and saves a closed state. */
  stop(): Promise<void>;
  /** The state to go on with when a person starts the workflow again. */
  restarted(requested: Input): Input['state'];
  describe(): string;
}

export class Polling<Input extends PollingInput> {
  private stopping = false;
  private requested: Input | undefined;
  private saved = '';

  constructor(public input: Input) {
    setHandler(defineQuery<Input>(POLLING_MESSAGES.input), () => this.input);
    setHandler(
      defineSignal(POLLING_MESSAGES.stop),
      () => {
        this.stopping = true;
      },
      { description: 'Stop, and keep the work.' },
    );
    setHandler(defineSignal<[Input]>(POLLING_MESSAGES.restart), (requested) => {
      // Check the revision, so that a recorded signal cannot be replayed.
      if (!isSignedObject(requested) || requested.revision <= this.input.revision) return;
      [this.requested, this.stopping] = [requested, false];
    });
    CancellationScope.current().cancelRequested.catch(() => {
      this.stopping = true;
    });
  }

  get state(): Input['state'] {
    return this.input.state;
  }

  private readonly hasMessage = (): boolean => this.stopping || this.requested !== undefined;

  /**
   * Updates the state, and has a local worker store it. A team's clients query the workflow instead, because
   * its hosts share no disk.
   */
  async save(state: Input['state']): Promise<void> {
    this.input = { ...this.input, state };
    const text = JSON.stringify(this.input);
    if (text === this.saved) return;
    this.saved = text;
    if (!isTeamRun()) await forgeFiles.savePolling({ input: this.input });
  }

  /** Runs a poll, which returns only when something has changed. Undefined if a message has ended the wait. */
  poll<Result>(activity: () => Promise<Result>): Promise<Result | undefined> {
    return cancelWhen([() => condition(this.hasMessage)], activity);
  }

  /** A cancellation counts as a request to stop, so it must not cut a step short. */
  run(driver: PollingDriver<Input>): Promise<Input> {
    return CancellationScope.nonCancellable(async () => {
      await this.save(this.state);
      while (isOpen(this.input) || this.requested) {
        setCurrentDetails(escapeMarkdown(driver.describe()));
        if (historyIsLong() && !this.hasMessage()) return continueAsNew(this.input);
        const troubled = this.state.trouble?.polls ?? 0;
        const waitMs = await this.step(driver).then(
          (again) => (again ? 0 : this.input.rules.pollMs),
          (error) => this.recordTrouble(error, troubled + 1),
        );
        if (waitMs === 0 || !isOpen(this.input)) continue;
        // Wake up only for a new stop request, so that a stop that has failed is retried after the wait.
        const wasStopping = this.stopping;
        await condition(() => this.requested !== undefined || this.stopping !== wasStopping, waitMs);
      }
      return this.input;
    });
  }

  private async step(driver: PollingDriver<Input>): Promise<boolean> {
    const { requested } = this;
    if (requested) {
      this.requested = undefined;
      const state = driver.restarted(requested);
      this.input = requested;
      await this.save(state);
      return true;
    }
    if (!this.stopping) return (await driver.advance()) || this.hasMessage();
    await driver.stop();
    return true;
  }

  /** Returns how long to wait. */
  private async recordTrouble(error: unknown, polls: number): Promise<number> {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const message = failureMessage(error, 600);
    await this.save({ ...this.state, trouble: { message, polls } });
    if (polls === TROUBLE_NOTICE_POLLS)
      await forge.reportTrouble({ input: this.input, message }).catch(() => {});
    const [asked] = (error.cause instanceof ApplicationFailure && error.cause.details) || [];
    return Math.max(Number(asked) || 0, this.input.rules.pollMs * Math.min(polls, LONGEST_BACKOFF));
  }
}
