import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { type RunEvent, runEventSchema, type StampedEvent } from '../../../domain/reporting/events.ts';
import { makeFolder } from '../../files.ts';
import { mask } from '../../secrets/mask.ts';
import { LineReader } from './line-reader.ts';

const KEYS_REMEMBERED = 10_000;
const AGENT_OUTPUT = /^\{"event":"(?:text|tool|step)"/;
const RECENT_OUTPUT_BYTES = 256 << 10;
const TIMESTAMP_FIELD = '"timestamp":"';
const envelopeSchema = z.object({ v: z.literal(1), key: z.string(), timestamp: z.string() });

/** The rest of a line from its timestamp on, which sorts like the timestamp. */
const timestampOf = (line: string): string =>
  line.slice(line.lastIndexOf(TIMESTAMP_FIELD) + TIMESTAMP_FIELD.length);

function parseLine(line: string): { key: string; event: StampedEvent } | undefined {
  try {
    const data: unknown = JSON.parse(line);
    const { key, timestamp } = envelopeSchema.parse(data);
    return { key, event: { ...runEventSchema.parse(data), timestamp } };
  } catch {
    // A crash can cut a line short.
    return undefined;
  }
}

/** A run's events, one JSON object per line. Every view reads this file, so views work without the engine. */
export class Journal {
  private readonly seenKeys: Set<string>;
  /** True after a failed write, for example on a full disk, which may have left half a line. */
  private endsMidLine = false;
  private omitted: readonly RunEvent['event'][] = [];

  constructor(private readonly path: string) {
    const recent = new LineReader(path, { bytes: 8 << 20, latestLines: KEYS_REMEMBERED }).read();
    this.seenKeys = new Set(recent.flatMap((line) => parseLine(line)?.key ?? []));
  }

  /**
   * Appends an event unless its key was already written, so that a retried activity does not repeat events.
   */
  append(key: string, event: RunEvent): void {
    if (this.seenKeys.has(key) || this.omitted.includes(event.event)) return;
    this.writeLine(key, mask(JSON.stringify({ ...event, timestamp: new Date().toISOString(), key, v: 1 })));
  }

  /** Leaves out these kinds of event until `work` ends. No other work of the run may be under way meanwhile. */
  async omitting<Result>(kinds: readonly RunEvent['event'][], work: () => Promise<Result>): Promise<Result> {
    this.omitted = kinds;
    try {
      return await work();
    } finally {
      this.omitted = [];
    }
  }

  /** Adds lines from other hosts' journals, in timestamp order. */
  merge(texts: readonly string[]): void {
    const entries = texts
      .flatMap((text) => text.split('\n'))
      .flatMap((line) => {
        const parsed = parseLine(line);
        return parsed ? { line, key: parsed.key, time: Date.parse(parsed.event.timestamp) } : [];
      });
    for (const { key, line } of entries.sort((a, b) => a.time - b.time))
      if (!this.seenKeys.has(key)) this.writeLine(key, line);
  }

  private writeLine(key: string, line: string): void {
    makeFolder(dirname(this.path));
    const text = `${this.endsMidLine ? '\n' : ''}${line}\n`;
    this.endsMidLine = true;
    appendFileSync(this.path, text, { mode: 0o600 });
    this.endsMidLine = false;
    this.seenKeys.add(key);
    if (this.seenKeys.size > KEYS_REMEMBERED) this.seenKeys.delete(this.seenKeys.values().next().value ?? '');
  }
}

/** The events that a reader wants. Most of a journal is agents' output, and a line that is skipped is not parsed. */
export interface JournalFilter {
  taskId?: string;
  /** Skips agents' text, tool and step events. */
  withoutOutput?: boolean;
  /** Skips such events from before this timestamp, except those near the journal's end. */
  outputSince?: string;
}

/** The key of an attempt's event starts with the attempt's folder, which starts with its sequence number. */
const ATTEMPT_KEY = /^[^/]+\/(\d+)-[^/]+\/(?!pick)/;

export class JournalReader {
  private readonly lines: LineReader;
  /** Which of its attempt's candidates each sequence number stands for. */
  private readonly candidates = new Map<number, number>();

  constructor(
    path: string,
    private readonly filter: JournalFilter = {},
  ) {
    this.lines = new LineReader(path, { bytes: 1 << 20 });
  }

  /** Yields the events added since the last call. */
  *read(): Generator<StampedEvent> {
    for (const batch of this.readBatches()) yield* batch;
  }

  *readBatches(): Generator<StampedEvent[]> {
    for (let lines = this.lines.read(); lines.length > 0; lines = this.lines.read())
      yield this.eventsIn(lines, this.lines.size - this.lines.offset > RECENT_OUTPUT_BYTES);
  }

  /** The last `count` events that match, oldest first. `read` then yields only the events added since. */
  readLast(count: number, matches: (event: StampedEvent) => boolean): StampedEvent[] {
    const found: StampedEvent[] = [];
    for (const lines of this.lines.readBackwards()) {
      for (const event of this.eventsIn(lines, false).reverse())
        if (found.length < count && matches(event)) found.push(event);
      if (found.length === count) break;
    }
    return found.reverse();
  }

  private eventsIn(lines: readonly string[], isFarFromEnd: boolean): StampedEvent[] {
    const { taskId, withoutOutput, outputSince } = this.filter;
    const taskField = taskId === undefined ? '' : `"taskId":${JSON.stringify(taskId)}`;
    const isOld = (line: string): boolean =>
      isFarFromEnd && outputSince !== undefined && timestampOf(line) < outputSince;
    return lines
      .filter(
        (line) => line.includes(taskField) && !(AGENT_OUTPUT.test(line) && (withoutOutput || isOld(line))),
      )
      .flatMap((line) => parseLine(line) ?? [])
      .map(({ key, event }) => this.withCandidate(key, event))
      .filter((event) => taskId === undefined || ('taskId' in event && event.taskId === taskId));
  }

  private withCandidate(key: string, event: StampedEvent): StampedEvent {
    if (event.event === 'iteration' && event.candidate) this.candidates.set(event.n, event.candidate);
    const candidate = this.candidates.get(Number(ATTEMPT_KEY.exec(key)?.[1]));
    return candidate ? { ...event, candidate } : event;
  }
}
