import { statSync } from 'node:fs';
import { readIfPresent, replaceFile } from '../files.ts';
import { replaceSecrets } from './scan.ts';

/** Replaces each secret with `[NAME]`. Mask a text before shortening it, because half a token is not recognised. */
export function mask(text: string): string {
  return replaceSecrets(text, ({ name }) => `[${name}]`);
}

/** Returns a copy of JSON data with every string masked. */
export function maskStrings<Data>(data: Data, maskText: (text: string) => string = mask): Data {
  if (data === undefined) return data;
  return JSON.parse(JSON.stringify(data), (_, value) =>
    typeof value === 'string' ? maskText(value) : value,
  );
}

/**
 * Masks secrets in a log that a process wrote directly, leaving all other bytes unchanged. Reads the whole
 * file, so trim the log first.
 */
export function maskFile(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  const before = readIfPresent(path)?.toString('latin1') ?? '';
  const after = mask(before);
  if (after !== before) replaceFile(path, Buffer.from(after, 'latin1'));
}
