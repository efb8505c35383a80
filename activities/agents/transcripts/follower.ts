import { relative } from 'node:path';
import type { AgentAnswer, AgentEvent, Busy } from '../../../domain/agent/provider.ts';
import { NO_STATS, type ToolStats } from '../../../domain/attempt/attempt.ts';
import type { RunEvent } from '../../../domain/reporting/events.ts';
import { type ModelTokens, NO_USAGE, tokensOf, type Usage } from '../../../domain/run/spending/usage.ts';
import { oneLine, printable, shorten } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { LineReader } from '../../../workspace/store/run-files/line-reader.ts';
import type { OutputReader } from '../providers/provider.ts';

/** Further events are left out of the journal, and can be read only in the agent's transcript. */
const MAX_JOURNAL_EVENTS = 5000;

const COUNTED_AS = { read: 'reads', write: 'writes', bash: 'commands', other: 'metaOps' } as const;

/** Masks lines together, because a private key is recognised only after its first line. */
const maskLines = (lines: string[]): string[] =>
  lines.length === 0 ? [] : mask(lines.join('\n')).split('\n');

const mainModel = (models: readonly ModelTokens[]): string | null | undefined =>
  models.filter((one) => tokensOf(one) > 0).sort((a, b) => tokensOf(b) - tokensOf(a))[0]?.model;

export interface EventSink {
  taskId: string;
  sequence: number;
  /** File paths are shown relative to this folder. */
  cwd: string;
  append(index: number, event: RunEvent): void;
}

/** Reads an agent's transcript as it grows. Passes its events to the sink, and tracks its usage and result. */
export class TranscriptFollower {
  usage: Usage = NO_USAGE;
  /** The model that has used the most tokens, if the provider names it. */
  model: string | null = null;
  result: AgentAnswer | null = null;
  /** The agent has been prompted again since `result`, and has not said anything yet. */
  resumed = false;
  readonly stats: ToolStats = { ...NO_STATS };
  readonly denied: string[] = [];
  /** Set while the CLI retries a request by itself. */
  retrying: { outcome: Busy; since: number } | null = null;
  /** Whether the agent has produced any text or tool call. */
  active = false;
  private readonly lines: LineReader;
  private readonly errorLines: LineReader | undefined;
  private eventCount = 0;
  private hasReadAll = false;

  constructor(
    transcript: string,
    private readonly reader: OutputReader,
    private readonly sink: EventSink,
    stderr?: string,
  ) {
    this.errorLines =
      stderr && reader.errorLine ? new LineReader(stderr, { bytes: 1 << 20, latestLines: 200 }) : undefined;
    this.lines = new LineReader(transcript, { bytes: 2 << 20, latestLines: 2000 });
  }

  /** After a call with `final`, nothing more is read. */
  catchUp(final = false): void {
    if (this.hasReadAll) return;
    this.hasReadAll = final;
    for (const line of maskLines(this.errorLines?.read(final) ?? []))
      this.apply(this.reader.errorLine?.(line) ?? []);
    for (const line of maskLines(this.lines.read(final))) this.apply(this.reader.line(line));
  }

  close(exitCode: number | null): void {
    this.catchUp(true);
    if (exitCode !== null) this.apply(this.reader.exit(exitCode));
  }

  private apply(events: readonly AgentEvent[]): void {
    for (const event of events) {
      if (event.type === 'outcome') {
        this.result = event;
        this.resumed = false;
      } else if (event.type === 'resumed') this.resumed = true;
      else if (event.type === 'usage') {
        this.usage = event.usage;
        this.model = oneLine(mainModel(event.models ?? []) ?? '', 100) || this.model;
      } else if (event.type === 'denied') this.denied.push(oneLine(event.action, 120));
      else if (event.type === 'retrying')
        this.retrying = { outcome: event.outcome, since: this.retrying?.since ?? Date.now() };
      else {
        this.retrying = null;
        // An agent with background work may continue after a result, and report another result later.
        this.result = null;
        this.active = true;
      }
      if (event.type === 'tool') {
        this.stats.toolsStarted++;
        this.stats[COUNTED_AS[event.tool]]++;
      }
      const shown = this.eventCount < MAX_JOURNAL_EVENTS && this.show(event);
      if (shown) this.sink.append(this.eventCount++, shown);
    }
  }

  private show(event: AgentEvent): RunEvent | undefined {
    const { taskId, sequence, cwd } = this.sink;
    switch (event.type) {
      case 'text': {
        const text = shorten(mask(printable(event.text)), 1000).trim();
        return text ? { event: 'text', taskId, text } : undefined;
      }
      case 'tool': {
        const path = event.target.startsWith(`${cwd}/`) ? relative(cwd, event.target) : event.target;
        return {
          event: 'tool',
          taskId,
          type: event.tool,
          name: oneLine(event.name, 60),
          path: oneLine(path, 300),
        };
      }
      case 'usage':
        return { event: 'usage', taskId, n: sequence, usage: event.usage };
      case 'denied':
        return {
          event: 'warning',
          type: 'permission',
          message: `The agent was denied: ${oneLine(event.action)}`,
        };
      case 'retrying':
      case 'resumed':
      case 'outcome':
        return undefined;
    }
  }
}
