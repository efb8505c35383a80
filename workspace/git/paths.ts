import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';

// To git and to Linux a file name is bytes, which need not be UTF-8. In a string, each byte that is not valid UTF-8
// is represented by one of the lone surrogates U+DC80 to U+DCFF, as in Python's "surrogateescape". Valid UTF-8
// never decodes to a lone surrogate, so the conversion is reversible, and such strings survive JSON.
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
const UTF8_LENGTHS = [1, 2, 3, 4];

/** Decodes git output that contains file names, so that `encodePaths` returns the same bytes. */
export function decodePaths(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let text = '';
  for (let at = 0; at < bytes.length; ) {
    const isAscii = bytes.readUInt8(at) < 0x80;
    const length = isAscii ? 1 : UTF8_LENGTHS.find((count) => isUtf8(bytes.subarray(at, at + count)));
    text += length
      ? bytes.toString('utf8', at, at + length)
      : String.fromCharCode(ESCAPE_BASE + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return text;
}

/** Encodes text that may contain file names from `decodePaths`. */
export function encodePaths(text: string): Buffer {
  // Splitting with a capture group puts the escaped bytes at the odd indexes.
  const parts = text.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/**
 * Joins a folder and a path that git listed, for use with `node:fs`, which would encode a string lossily.
 * Git's trailing slash is removed, so that a symbolic link to a folder is not followed.
 */
export function diskPath(folder: string, path: string): Buffer {
  return encodePaths(join(folder, path.replace(/\/$/, '')));
}

/** Splits the output of a git command that was given `-z`. */
export function splitFields(output: Buffer): string[] {
  return decodePaths(output).split('\0').filter(Boolean);
}
