import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { type RunEvent, runEventSchema, type StampedEvent } from '../../../domain/reporting/events.ts';
import { mask } from '../../sandbox/secrets.ts';
import { LineReader } from './line-reader.ts';

const KEYS_REMEMBERED = 10_000;
const CHATTER = /^\{"event":"(?:text|tool|step)"/;
const stamp = z.object({ v: z.literal(1), key: z.string(), timestamp: z.string() });

function parseLine(line: string): { key: string; event: StampedEvent } | undefined {
  try {
    const data: unknown = JSON.parse(line);
    const { key, timestamp } = stamp.parse(data);
    return { key, event: { ...runEventSchema.parse(data), timestamp } };
  } catch {
    // A crash can cut a line short.
    return undefined;
  }
}

/** A run's events, one JSON object per line. Every view reads this file, so views work without the engine. */
export class Journal {
  private readonly told: Set<string>;
  /** True after a failed write, for example on a full disk, which may have left half a line. */
  private torn = false;

  constructor(private readonly path: string) {
    const recent = new LineReader(path, { bytes: 8 << 20, latestLines: KEYS_REMEMBERED }).read();
    this.told = new Set(recent.flatMap((line) => parseLine(line)?.key ?? []));
  }

  /**
   * Appends an event unless its key was already written, so that a retried activity does not repeat events.
   */
  append(key: string, event: RunEvent): void {
    if (this.told.has(key)) return;
    this.writeLine(key, mask(JSON.stringify({ ...event, timestamp: new Date().toISOString(), key, v: 1 })));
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
      if (!this.told.has(key)) this.writeLine(key, line);
  }

  private writeLine(key: string, line: string): void {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const text = `${this.torn ? '\n' : ''}${line}\n`;
    this.torn = true;
    appendFileSync(this.path, text, { mode: 0o600 });
    this.torn = false;
    this.told.add(key);
    if (this.told.size > KEYS_REMEMBERED) this.told.delete(this.told.values().next().value ?? '');
  }
}

export class JournalReader {
  private readonly lines: LineReader;

  constructor(path: string) {
    this.lines = new LineReader(path, { bytes: 1 << 20 });
  }

  /**
   * Yields the events added since the last call. Agent text and tool events before the byte offset
   * `agentOutputFrom` are skipped.
   */
  *read(chatterFrom = 0): Generator<StampedEvent> {
    for (let lines = this.lines.read(); lines.length > 0; lines = this.lines.read()) {
      const wanted = this.lines.offset < chatterFrom ? lines.filter((line) => !CHATTER.test(line)) : lines;
      yield* wanted.flatMap((line) => parseLine(line)?.event ?? []);
    }
  }
}
