import {
  CancellationScope,
  condition,
  setCurrentDetails,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import { hookCalls, needsNotification } from '../../../domain/run/hooks.ts';
import { withClock } from '../../../domain/run/spending/budget.ts';
import { phaseOf, type RunState } from '../../../domain/run/state.ts';
import type { WorkflowEvent } from '../../../domain/run/workflow-events.ts';
import { files } from '../activities.ts';
import type { RunInput, WorkUnderWay } from '../messages.ts';
import { runDetails, searchAttributes } from '../ui-labels.ts';

const SIGNAL_NOTICES_LOGGED = 10;

/** The one owner of a run's state, in a loop and in a pipeline. It publishes each change to `.ralph/` and Temporal's UI. */
export class Run {
  state: RunState;
  readonly project: string | null;
  readonly commandIds: string[];
  readonly eventsPerHistory: number | undefined;
  /** Set by a command or the end of an agent. Cleared when the main loop starts a pass. */
  woken = false;
  /** Set when a builder ends or the merge queue changes. Unlike `woken`, it leaves the last reading of the plan valid. */
  progressed = false;
  /** The input for continue-as-new has been built, so this execution must start nothing more. */
  handedOver = false;
  /** What the run's main loop is doing. `deciding` includes the short activities that decisions need. */
  mainLine: 'deciding' | 'sleeping' | 'working' | 'closing' = 'deciding';
  /** Events whose hooks or notifications have not run yet. Viewers wait until there are none. */
  readonly unannounced: WorkflowEvent[] = [];
  /** Identifies the last stop that was reported, so that a command with no effect does not report it again. */
  lastReportedStop = '';
  unpublished = true;
  /** Set when the run is paused or waits for a person, with no agent at work. Cleared by the next sync. */
  hasWaited = false;

  /** Why the last signal was ignored. Cleared by the next signal. */
  signalNotice: string | undefined;

  private signalNotices = 0;
  private revision: number;
  private newEvents: WorkflowEvent[] = [];
  private publishedPhase = '';
  private lastInTurn: Promise<unknown> = Promise.resolve();

  constructor(input: RunInput) {
    this.state = withClock(input.state, Date.now());
    this.revision = input.revision;
    this.project = input.project;
    this.commandIds = input.commandIds ?? [];
    this.eventsPerHistory = input.eventsPerHistory;
  }

  update(state: RunState, events: WorkflowEvent[] = []): void {
    this.state = withClock(state, Date.now());
    this.newEvents.push(...events);
    const isAnnounced = (event: WorkflowEvent): boolean =>
      (state.notifies && needsNotification(event)) ||
      hookCalls(event).some(({ hook }) => state.hooks.includes(hook));
    this.unannounced.push(...events.filter(isAnnounced));
    this.unpublished = true;
    setCurrentDetails(runDetails(state, this.signalNotice));
  }

  /** Says in Temporal's UI and in the run's log why a signal had no effect. */
  reportIgnored(message: string): void {
    this.signalNotice = message;
    // Anyone who can reach the server can send signals, and must not be able to fill the disk with them.
    const isLogged = ++this.signalNotices <= SIGNAL_NOTICES_LOGGED;
    this.update(this.state, isLogged ? [{ event: 'notice', message }] : []);
    this.woken = true;
  }

  /**
   * Runs the workflow's local activities one at a time, and to their end. That writes revisions in order. Also,
   * concurrent or cancelled local activities can finish in a different order when a history is replayed.
   */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = CancellationScope.nonCancellable(async () => {
      await this.lastInTurn;
      return work();
    });
    this.lastInTurn = done.catch(() => {});
    return done;
  }

  /** Resolves once the current state is on disk. */
  publish({ urgent = false } = {}): Promise<void> {
    return this.inTurn(async () => {
      this.unpublished ||= urgent;
      while (this.unpublished) await this.publishOnce(urgent);
    });
  }

  private async publishOnce(urgent: boolean): Promise<void> {
    this.unpublished = false;
    const { state } = this;
    const phase = phaseOf(state);
    if (this.project !== null && phase !== this.publishedPhase)
      upsertSearchAttributes(searchAttributes({ RalphPhase: phase }));
    this.publishedPhase = phase;
    await files().publishState({
      runId: state.runId,
      revision: ++this.revision,
      state,
      events: this.newEvents.splice(0),
      announcing: this.unannounced.length > 0,
      urgent,
    });
  }

  /** Awaits long work in the main loop, and publishes the changes that happen meanwhile. */
  async during<Result>(work: Promise<Result>): Promise<Result> {
    let settled = false;
    const markSettled = (): void => {
      settled = true;
    };
    work.then(markSettled, markSettled);
    await this.whileMainLineIs('working', async () => {
      while (!settled) {
        await this.publish();
        // A cancellation reaches `work` itself, and must not end this wait before the work has ended.
        await CancellationScope.nonCancellable(() => condition(() => settled || this.unpublished));
      }
    });
    return work;
  }

  /** Sleeps until the run is woken or `isOver`, or for at most `ms`. Returns whether it was woken. */
  sleep(ms?: number, isOver = (): boolean => false): Promise<boolean> {
    const ends = (): boolean => this.woken || isOver();
    return this.whileMainLineIs('sleeping', async () => {
      await (ms === undefined ? condition(ends) : condition(ends, Math.max(ms, 1)));
      return this.woken;
    });
  }

  private async whileMainLineIs<Result>(
    activity: Run['mainLine'],
    work: () => Promise<Result>,
  ): Promise<Result> {
    const before = this.mainLine;
    this.mainLine = activity;
    try {
      return await work();
    } finally {
      this.mainLine = before;
    }
  }

  /** Returns the input for continue-as-new. */
  handOver(underWay: WorkUnderWay): RunInput {
    this.handedOver = true;
    const { state, revision, project, commandIds, eventsPerHistory } = this;
    return { state, revision, project, commandIds, eventsPerHistory, underWay };
  }
}
