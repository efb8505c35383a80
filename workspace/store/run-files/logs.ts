import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { replaceFile } from '../../files.ts';
import { maskFile } from '../../sandbox/secrets.ts';

const KEPT_AT_EACH_END = 4 << 20;

/** A file's bytes, or its two ends with a note between them when it is larger than both. */
export function readEnds(path: string, bytesAtEachEnd: number): Buffer {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return Buffer.alloc(0);
  const file = openSync(path, 'r');
  const slice = (position: number, length: number): Buffer => {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(file, buffer, 0, length, position));
  };
  try {
    const omitted = size - 2 * bytesAtEachEnd;
    if (omitted <= 0) return slice(0, size);
    const note = Buffer.from(`\n[${omitted} bytes left out]\n`);
    return Buffer.concat([slice(0, bytesAtEachEnd), note, slice(size - bytesAtEachEnd, bytesAtEachEnd)]);
  } finally {
    closeSync(file);
  }
}

/** The whole lines between two offsets, and where they lie. A longer line than that is given in parts. */
export function readLinesIn(
  path: string,
  start: number,
  end: number,
): { text: string; from: number; to: number } {
  const file = openSync(path, 'r');
  try {
    // The byte before tells whether a line begins at the start.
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

/** Readies a finished log for keeping: cuts the middle out of one that is too large, and masks the user's secrets. */
export function closeLog(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > 2 * KEPT_AT_EACH_END + 1024) replaceFile(path, readEnds(path, KEPT_AT_EACH_END));
  maskFile(path);
}
