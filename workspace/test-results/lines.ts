import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';

const MAX_LINE_BYTES = 8192;
const NEWLINE = 10;

/** Yields a file's bytes in chunks. A file that is missing, unreadable or not a regular file has none. */
export async function* readChunks(path: string): AsyncGenerator<Buffer> {
  // Without O_NONBLOCK, opening a named pipe would wait forever.
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const file = await open(path, flags).catch(() => null);
  try {
    if (file && (await file.stat()).isFile()) yield* file.createReadStream({ autoClose: false });
  } finally {
    await file?.close();
  }
}

/**
 * Calls `onLine` with each line of a file, without colour codes. Unlike `readline`, this function truncates a
 * long line instead of holding all of it in memory.
 */
export async function forEachLine(path: string, onLine: (line: string) => void): Promise<void> {
  const emit = (bytes: Buffer, start: number, end: number): void => {
    const line = bytes.toString('utf8', start, Math.min(end, start + MAX_LINE_BYTES));
    onLine((line.includes('\x1b') ? stripVTControlCharacters(line) : line).trimEnd());
  };
  let rest = Buffer.alloc(0);
  for await (const chunk of readChunks(path)) {
    const bytes = Buffer.concat([rest, chunk]);
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end !== -1; end = bytes.indexOf(NEWLINE, start)) {
      emit(bytes, start, end);
      start = end + 1;
    }
    rest = bytes.subarray(start, start + MAX_LINE_BYTES);
  }
  if (rest.length > 0) emit(rest, 0, rest.length);
}
