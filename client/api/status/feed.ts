import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../../domain/errors.ts';
import type { PhaseName } from '../../../domain/pipeline/pipeline.ts';
import type { StampedEvent } from '../../../domain/reporting/events.ts';
import type { Status } from '../../../domain/reporting/status.ts';
import { type Span, type SpendingPoint, Timeline } from '../../../domain/reporting/timeline.ts';
import { elapsedMs } from '../../../domain/run/budget.ts';
import { runUiUrl } from '../../../worker/supervisor/records.ts';
import { type Handoff, waitingHandoffs } from '../../../workspace/store/handoff/waiting.ts';
import { JournalReader } from '../../../workspace/store/run-files/journal.ts';
import type { ActionContext } from '../actions.ts';
import { type PlanAtGate, readPlanAtGate } from '../pipeline/gate.ts';
import { lastRun, statusOfPlan, troubleOf } from './index.ts';
import { layoutOf, listRuns, statusOfRun } from './past-runs.ts';
import { shownPlan } from './shown-plan.ts';

const POLL_MS = 50;
/** How often to reread everything, because plan edits and dead processes do not change any run file. */
const REREAD_MS = 1000;
const LONGEST_WAIT_MS = 20_000;
const EVENTS_KEPT = 500;

export interface RunOverview {
  project: string;
  runs: string[];
  /**
   * True if this is the checkout's last run, or there has been no run. Only then does the view offer
   * controls.
   */
  current: boolean;
  /** Null if no plan can be read. `problem` then says why. */
  status: Status | null;
  problem: { message: string; next: string } | null;
  trouble: string | null;
  temporalUrl: string | null;
  route: PhaseName[];
  /** The run's elapsed time. `since` is null while the clock is stopped. */
  clock: { spentMs: number; since: number | null };
  iterations: { spent: number; most: number | null };
  handoffs: Handoff[];
  /** The plan that waits for approval, with any edits since it was drafted. */
  gate?: PlanAtGate;
}

/**
 * What has changed since the version that the viewer has. The extension is installed separately and reads
 * these fields, so do not rename them.
 */
export interface FeedUpdate {
  version: number;
  /** The run's overview, if it has changed. */
  standing?: RunOverview;
  history?: {
    spans: Span[];
    spending: SpendingPoint[];
    proposal: Extract<StampedEvent, { event: 'plan' }> | null;
  };
  events: StampedEvent[];
  /** True if `events` replaces the viewer's events instead of adding to them. */
  anew: boolean;
}

/**
 * Follows one run through its files, and gives viewers the changes. Without a run id, follows whichever run
 * is the latest.
 */
export class RunFeed {
  private version = 0;
  private overview: { value: RunOverview; json: string; version: number } | undefined;
  private lastRead = { at: 0, modified: 0 };
  private run = this.follow(null);
  private refreshing: Promise<void> | undefined;

  constructor(
    private readonly context: ActionContext,
    private readonly runId: string | undefined,
  ) {}

  private follow(id: string | null) {
    const path = id && layoutOf(this.context.checkout, this.context.cwd, id).journal;
    return {
      id,
      since: ++this.version,
      journal: path ? new JournalReader(path, { outputSince: new Date().toISOString() }) : undefined,
      timeline: new Timeline(),
      proposal: null as NonNullable<FeedUpdate['history']>['proposal'],
      historyVersion: this.version,
      events: [] as { version: number; event: StampedEvent }[],
    };
  }

  /** Long-polls: returns once there is a version newer than `since`, or after a timeout. */
  async next(since: number, signal: AbortSignal): Promise<FeedUpdate> {
    for (const deadline = Date.now() + LONGEST_WAIT_MS; ; await sleep(POLL_MS)) {
      this.refreshing ??= this.refresh().finally(() => {
        this.refreshing = undefined;
      });
      await this.refreshing;
      if (this.version !== since || signal.aborted || Date.now() > deadline) break;
    }
    const { version, overview, run } = this;
    const sendsAll = since < run.since || since > version;
    const isNew = (then: number): boolean => sendsAll || then > since;
    const { spans, spending } = run.timeline;
    return {
      version,
      anew: sendsAll,
      ...(overview && isNew(overview.version) && { standing: overview.value }),
      ...(isNew(run.historyVersion) && { history: { spans, spending, proposal: run.proposal } }),
      events: run.events.flatMap((one) => (isNew(one.version) ? one.event : [])),
    };
  }

  private async refresh(): Promise<void> {
    const modified = statSync(this.context.checkout.snapshot.path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (modified !== this.lastRead.modified || Date.now() - this.lastRead.at > REREAD_MS) {
      const value = await this.readOverview();
      this.lastRead = { at: Date.now(), modified };
      const json = JSON.stringify(value);
      if (json !== this.overview?.json) this.overview = { value, json, version: ++this.version };
      const id = value.status?.runId ?? null;
      if (id !== this.run.id) this.run = this.follow(id);
    }
    const { run } = this;
    for (const event of run.journal?.read() ?? []) {
      const version = ++this.version;
      if (event.event === 'plan') run.proposal = event;
      if (run.timeline.apply(event) || event.event === 'plan') run.historyVersion = version;
      if (event.event !== 'usage' && run.events.push({ version, event }) > 2 * EVENTS_KEPT)
        run.events.splice(0, EVENTS_KEPT);
    }
  }

  private async readOverview(): Promise<RunOverview> {
    const { checkout, cwd } = this.context;
    const none = {
      project: basename(checkout.root),
      status: null,
      problem: null,
      trouble: troubleOf(checkout),
      temporalUrl: null,
    };
    const idle = {
      route: [],
      clock: { spentMs: 0, since: null },
      iterations: { spent: 0, most: null },
      handoffs: [],
      runs: [],
      current: !this.runId,
    };
    try {
      const last = lastRun(checkout);
      const current = !this.runId || this.runId === last?.spec.runId;
      const { plan, ofLastRun } = await shownPlan(this.context);
      const planNotRun = !this.runId && !ofLastRun;
      const known = {
        ...none,
        ...idle,
        current,
        runs: listRuns(checkout, cwd),
        status: await (planNotRun
          ? statusOfPlan({ ...this.context, plan })
          : statusOfRun(checkout, cwd, this.runId)),
      };
      if (!current || !last || planNotRun) return known;
      const { state, updatedAt } = last.snapshot;
      return {
        ...known,
        temporalUrl: runUiUrl(checkout),
        route: state.pipeline?.route ?? [],
        clock: state.stopReason ? { spentMs: elapsedMs(state.clock, updatedAt), since: null } : state.clock,
        iterations: { spent: state.iterations, most: state.limits.iterations },
        handoffs: waitingHandoffs(checkout),
        gate: await readPlanAtGate(checkout),
      };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { ...none, ...idle, problem: { message: error.message, next: error.next } };
    }
  }
}
