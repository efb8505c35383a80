// Text files keep their encoding. Decoding and then encoding any file gives back the same bytes.
import { isUtf8 } from 'node:buffer';
import { decodePaths, encodePaths } from '../../../../../workspace/git/paths.ts';
import { ToolError } from '../tool.ts';
import type { Replacement } from './replace.ts';

/** In a file of `unknown` encoding, each byte that is not valid UTF-8 is decoded as a lone surrogate. */
type Encoding = 'UTF-8' | 'UTF-8 with BOM' | 'UTF-16LE' | 'UTF-16BE' | 'Latin-1' | 'Windows-1252' | 'unknown';

export interface DecodedText {
  /** The text, without any byte order mark. */
  text: string;
  encoding: Encoding;
}

const BOM = '\uFEFF';
/** The characters of the bytes 0x80 to 0x9F. Node 20's TextDecoder reads them as Latin-1. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ';
const WINDOWS_BYTES = /[\x80-\x9f]/g;
/** Western text has few letters outside ASCII in a row, unlike text in Shift JIS, GBK or KOI8-R. */
const NOT_WESTERN = /[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]/;

/** Returns undefined for a binary file. */
export function decodeFile(bytes: Buffer): DecodedText | undefined {
  const mark = bytes.toString('hex', 0, 2);
  if ((mark === 'fffe' || mark === 'feff') && bytes.length % 2 === 0) {
    const text = (mark === 'fffe' ? bytes : Buffer.from(bytes).swap16()).toString('utf16le', 2);
    return text.includes('\0') ? undefined : { text, encoding: mark === 'fffe' ? 'UTF-16LE' : 'UTF-16BE' };
  }
  if (bytes.includes(0)) return undefined;
  const text = decodePaths(bytes);
  if (isUtf8(bytes))
    return text.startsWith(BOM)
      ? { text: text.slice(1), encoding: 'UTF-8 with BOM' }
      : { text, encoding: 'UTF-8' };

  const latin1 = bytes.toString('latin1');
  const isPartlyUtf8 = /[^\p{ASCII}\p{Surrogate}]/u.test(text);
  if (isPartlyUtf8 || NOT_WESTERN.test(latin1)) return { text, encoding: 'unknown' };
  const windows = latin1.replace(WINDOWS_BYTES, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
  return { text: windows, encoding: windows === latin1 ? 'Latin-1' : 'Windows-1252' };
}

/** Throws if the encoding cannot hold the text. */
export function encodeFile(text: string, encoding: Encoding, path: string): Buffer {
  if (encoding === 'UTF-8') return Buffer.from(text);
  if (encoding === 'UTF-8 with BOM') return Buffer.from(BOM + text);
  if (encoding === 'UTF-16LE') return Buffer.from(BOM + text, 'utf16le');
  if (encoding === 'UTF-16BE') return Buffer.from(BOM + text, 'utf16le').swap16();
  if (encoding === 'unknown') return encodePaths(text);
  const latin1 = text.replace(/[\u{100}-\u{10ffff}]/gu, (character) => {
    const index = encoding === 'Windows-1252' ? WINDOWS_1252.indexOf(character) : -1;
    if (index >= 0) return String.fromCharCode(0x80 + index);
    throw new ToolError(
      `${path} is not UTF-8 but ${encoding}, which has no "${character}". Write the text without that character, or as an escape sequence.`,
    );
  });
  return Buffer.from(latin1, 'latin1');
}

/** Only ASCII is known to mean the same in a file whose encoding is unknown. */
export function requireAscii({ old_string, new_string }: Replacement, path: string): void {
  if (/\P{ASCII}/u.test(old_string + new_string))
    throw new ToolError(
      `${path} is not UTF-8, and its encoding is unknown. Use only ASCII in old_string and new_string, or use a command.`,
    );
}
