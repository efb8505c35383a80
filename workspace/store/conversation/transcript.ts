import { appendFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { entrySchema, type TranscriptEntry } from '../../../domain/agent/conversation/entries.ts';
import { chatEvents, describeEvent } from '../../../domain/agent/conversation/events.ts';
import { ConversationState } from '../../../domain/agent/conversation/state.ts';
import { UserError } from '../../../domain/errors.ts';
import { printable } from '../../../domain/text.ts';
import { makeFolder } from '../../files.ts';
import { maskForModel } from '../../secrets/marks.ts';
import { mask, maskStrings } from '../../secrets/mask.ts';
import { LineReader } from '../run-files/line-reader.ts';

const versionSchema = z.object({ v: z.number() });

function append(path: string, text: string): void {
  makeFolder(dirname(path));
  appendFileSync(path, text, { mode: 0o600 });
}

/**
 * A conversation's entries, stored in a file. The worker and the terminal both read the file, and take turns
 * appending to it.
 */
export class Transcript {
  readonly entries: TranscriptEntry[] = [];
  state = new ConversationState();
  private readonly lines: LineReader;

  /** `log` is the path of an optional second, human-readable file. */
  constructor(
    private readonly path: string,
    private readonly log: string | null,
  ) {
    this.lines = new LineReader(path, { bytes: 32 << 20 });
    this.catchUp();
  }

  /** Reads the entries added since the last call, and updates `state`. */
  catchUp(): void {
    for (let lines = this.lines.read(); lines.length > 0; lines = this.lines.read())
      for (const entry of lines.flatMap((line) => this.parse(line) ?? [])) {
        const at = this.entries.push(entry) - 1;
        if (entry.type === 'rewind') this.state = ConversationState.of(this.entries);
        else this.state.apply(entry, at);
      }
  }

  add(entry: TranscriptEntry): void {
    this.catchUp();
    const time = new Date().toISOString();
    // A crash, or a full disk, may have left half a line.
    const endsMidLine = (statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) > this.lines.offset;
    append(
      this.path,
      `${endsMidLine ? '\n' : ''}${JSON.stringify({ ...maskStrings(entry, maskForModel), time, v: 1 })}\n`,
    );
    this.catchUp();
    const logLines = this.log
      ? chatEvents(entry).map((event) => describeEvent(event).replaceAll('\n', '\n    '))
      : [];
    if (this.log && logLines.length > 0)
      append(this.log, mask(printable(logLines.map((line) => `${time} ${line}\n`).join(''))));
  }

  private parse(line: string): TranscriptEntry | undefined {
    let data: unknown;
    try {
      data = JSON.parse(line);
    } catch {
      return undefined;
    }
    const entry = versionSchema.safeParse(data).data?.v === 1 && entrySchema.safeParse(data).data;
    if (entry) return entry;
    throw new UserError(
      `${this.path} is in a format that this version of ralph does not know.`,
      'Upgrade ralph, or start a new session.',
    );
  }
}
