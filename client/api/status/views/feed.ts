import { statSync } from 'node:fs';

import { setTimeout as sleep } from 'node:timers/promises';
import type { StampedEvent } from '../../../../domain/reporting/events.ts';
import { type Span, type SpendingPoint, Timeline } from '../../../../domain/reporting/timeline.ts';
import { JournalReader } from '../../../../workspace/store/run-files/journal.ts';
import type { ActionContext } from '../../actions.ts';
import { layoutOf } from '../runs/past-runs.ts';
import { type RunOverview, readOverview } from './overview.ts';

export type { RunOverview };

const POLL_MS = 50;
/** How often to reread everything, because plan edits and dead processes do not change any run file. */
const REREAD_MS = 1000;
const LONGEST_WAIT_MS = 20_000;
const EVENTS_KEPT = 500;
const WARNINGS_KEPT = 50;

/**
 * What has changed since the version that the viewer has. The extension is installed separately and reads
 * these fields, so do not rename them.
 */
export interface FeedUpdate {
  version: number;
  /** The run's overview, if it has changed. */
  standing?: RunOverview;
  history?: { spans: Span[]; spending: SpendingPoint[]; warnings: string[] };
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
      warnings: new Set<string>(),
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
      ...(isNew(run.historyVersion) && { history: { spans, spending, warnings: [...run.warnings] } }),
      events: run.events.flatMap((one) => (isNew(one.version) ? one.event : [])),
    };
  }

  private async refresh(): Promise<void> {
    const modified = statSync(this.context.checkout.snapshot.path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (modified !== this.lastRead.modified || Date.now() - this.lastRead.at > REREAD_MS) {
      const value = await readOverview(this.context, this.runId);
      this.lastRead = { at: Date.now(), modified };
      const json = JSON.stringify(value);
      if (json !== this.overview?.json) this.overview = { value, json, version: ++this.version };
      const id = value.status?.runId ?? null;
      if (id !== this.run.id) this.run = this.follow(id);
    }
    const { run } = this;
    for (const event of run.journal?.read() ?? []) {
      const version = ++this.version;
      if (run.timeline.apply(event)) run.historyVersion = version;
      if (event.event === 'warning' && run.warnings.size < WARNINGS_KEPT) {
        run.warnings.add(event.message);
        run.historyVersion = version;
      }
      if (event.event !== 'usage' && run.events.push({ version, event }) > 2 * EVENTS_KEPT)
        run.events.splice(0, EVENTS_KEPT);
    }
  }
}
