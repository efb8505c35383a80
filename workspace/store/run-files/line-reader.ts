import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../../../domain/errors.ts';

const NEWLINE = 0x0a;
const BACKWARD_BYTES = 64 << 10;

function readRange(path: string, from: number, to: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(to - from);
    return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, from));
  } finally {
    closeSync(file);
  }
}

export interface ReadLimits {
  /** The most bytes to read per call. A longer line is dropped. */
  bytes: number;
  /** When set, a reader that has fallen behind skips ahead, and returns at most this many lines. */
  latestLines?: number;
}

/** Reads new lines from a growing file. Memory and time per call do not depend on the file's size. */
export class LineReader {
  /** How far the file has been read. */
  offset = 0;
  private midLine = false;
  private inode = 0;
  private buffer = Buffer.alloc(0);
  /** The file's size when last read. */
  size = 0;

  constructor(
    private readonly path: string,
    private readonly limits: ReadLimits,
  ) {}

  /**
   * Returns the complete lines added since the last call. With `final`, also returns an unterminated last
   * line.
   */
  read(final = false): string[] {
    const chunk = this.nextChunk();
    let start = 0;
    if (this.midLine) {
      start = chunk.indexOf(NEWLINE) + 1;
      this.midLine = start === 0;
    }
    const end = final ? chunk.length : chunk.lastIndexOf(NEWLINE) + 1;
    if (this.midLine || (end === 0 && chunk.length === this.limits.bytes)) {
      this.offset += chunk.length;
      this.midLine = true;
      return [];
    }
    this.offset += end;
    start = Math.max(start, this.startOfLatest(chunk, end));
    return start < end ? chunk.toString('utf8', start, end).replace(/\n$/, '').split('\n') : [];
  }

  /** Yields the file's complete lines in batches, the last batch first. `read` then returns only the lines added since. */
  readBackwards(): Iterable<string[]> {
    const { size = 0, ino = 0 } = statSync(this.path, { throwIfNoEntry: false }) ?? {};
    const end = this.lineStartBefore(size);
    [this.inode, this.offset, this.midLine] = [ino, end, false];
    return this.batchesBefore(end);
  }

  private *batchesBefore(end: number): Generator<string[]> {
    for (let to = end; to > 0; ) {
      const from = this.lineStartBefore(Math.max(to - BACKWARD_BYTES, 0));
      yield readRange(this.path, from, to - 1)
        .toString()
        .split('\n');
      to = from;
    }
  }

  /** Where the line starts that has the byte at `position`. */
  private lineStartBefore(position: number): number {
    for (let to = position; to > 0; to -= BACKWARD_BYTES) {
      const from = Math.max(to - BACKWARD_BYTES, 0);
      const newline = readRange(this.path, from, to).lastIndexOf(NEWLINE);
      if (newline >= 0) return from + newline + 1;
    }
    return 0;
  }

  private startOfLatest(chunk: Buffer, end: number): number {
    if (this.limits.latestLines === undefined) return 0;
    let boundary = end - 1;
    for (let lines = 0; lines < this.limits.latestLines; lines++) {
      if (boundary <= 0) return 0;
      boundary = chunk.lastIndexOf(NEWLINE, boundary - 1);
    }
    return boundary + 1;
  }

  private nextChunk(): Buffer {
    let file: number;
    try {
      file = openSync(this.path, 'r');
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return this.buffer.subarray(0, 0);
      throw error;
    }
    try {
      const { size, ino } = fstatSync(file);
      if (ino !== this.inode || size < this.offset) [this.inode, this.offset, this.midLine] = [ino, 0, false];
      this.size = size;
      if (this.limits.latestLines !== undefined && size - this.offset > this.limits.bytes) {
        this.offset = size - this.limits.bytes;
        this.midLine = true;
      }
      const length = Math.min(size - this.offset, this.limits.bytes);
      if (this.buffer.length < length)
        this.buffer = Buffer.allocUnsafe(Math.min(length * 2, this.limits.bytes));
      return this.buffer.subarray(0, readSync(file, this.buffer, 0, length, this.offset));
    } finally {
      closeSync(file);
    }
  }
}
