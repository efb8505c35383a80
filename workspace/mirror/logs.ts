import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { replaceFile } from '../files.ts';
import { maskFile } from '../secrets.ts';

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

/** Readies a finished log for keeping: cuts the middle out of one that is too large, and masks the user's secrets. */
export function closeLog(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > 2 * KEPT_AT_EACH_END + 1024) replaceFile(path, readEnds(path, KEPT_AT_EACH_END));
  maskFile(path);
}
