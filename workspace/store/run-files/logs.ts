import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { replaceFile } from '../../files.ts';
import { maskFile } from '../../secrets/mask.ts';
import { findSecrets } from '../../secrets/scan.ts';

const KEPT_AT_EACH_END = 4 << 20;
const LONGEST_SECRET = 8 << 10;

/**
 * Reads a file. If it is too large, returns its start and end with a note of how much was omitted. No cut goes through
 * a secret, because half a secret could not be masked.
 */
export function readEnds(path: string, bytesAtEachEnd: number): Buffer {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return Buffer.alloc(0);
  const file = openSync(path, 'r');
  const slice = (position: number, length: number): Buffer => {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(file, buffer, 0, length, position));
  };
  try {
    if (size <= 2 * bytesAtEachEnd) return slice(0, size);
    const secretAt = (cut: number): { start: number; end: number } => {
      const from = Math.max(cut - LONGEST_SECRET, 0);
      const { start = cut - from, end = start } =
        findSecrets(slice(from, 2 * LONGEST_SECRET).toString('latin1')).find(
          (secret) => from + secret.start < cut && cut < from + secret.end,
        ) ?? {};
      return { start: from + start, end: from + end };
    };
    const [headEnd, tailStart] = [secretAt(bytesAtEachEnd).start, secretAt(size - bytesAtEachEnd).end];
    const note = Buffer.from(`\n[${tailStart - headEnd} bytes left out]\n`);
    return Buffer.concat([slice(0, headEnd), note, slice(tailStart, size - tailStart)]);
  } finally {
    closeSync(file);
  }
}

/**
 * Reads the complete lines between two offsets, and returns their exact range. A line longer than the range
 * is returned in part.
 */
export function readLinesIn(
  path: string,
  start: number,
  end: number,
): { text: string; from: number; to: number } {
  const file = openSync(path, 'r');
  try {
    // Read one byte earlier, to see whether `start` is at the beginning of a line.
    const offset = Math.max(start - 1, 0);
    const buffer = Buffer.allocUnsafe(Math.max(end - offset, 0));
    const bytes = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
    const last =
      (offset + bytes.length < fstatSync(file).size &&
        bytes.lastIndexOf('\n') > 0 &&
        bytes.lastIndexOf('\n') + 1) ||
      bytes.length;
    const next = bytes.indexOf('\n') + 1;
    const first = start === 0 ? 0 : next > 0 && next < last ? next : 1;
    return { text: bytes.toString('utf8', first, last), from: offset + first, to: offset + last };
  } finally {
    closeSync(file);
  }
}

/**
 * Prepares a finished log for storage: removes the middle of an oversized log and masks the user's secrets.
 */
export function closeLog(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > 2 * KEPT_AT_EACH_END + 1024) replaceFile(path, readEnds(path, KEPT_AT_EACH_END));
  maskFile(path);
}
