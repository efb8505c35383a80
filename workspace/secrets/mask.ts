import { statSync } from 'node:fs';
import { readIfPresent, replaceFile } from '../files.ts';
import { FORMAT_NAMES } from './formats.ts';
import { knownSecrets } from './known.ts';
import { replaceSecrets } from './scan.ts';

/** Replaces each secret with `[NAME]`. Mask a text before shortening it, because half a token is not recognised. */
export function mask(text: string): string {
  return replaceSecrets(text, ({ name }) => `[${name}]`);
}

/**
 * Masks the user's own instructions to an agent. Token-shaped text that the gate would allow stays, because a task can
 * be about a sample JWT.
 */
export function maskInstructions(text: string): string {
  return replaceSecrets(text, ({ name, value, source, isCertain }) =>
    source === 'format' && !isCertain ? value : `[${name}]`,
  );
}

/** Whether a masked text had a secret. */
export function wasMasked(text: string): boolean {
  const names = [...FORMAT_NAMES, ...knownSecrets().map(({ name }) => name)];
  return names.some((name) => text.includes(`[${name}]`));
}

/** Returns a copy of JSON data with every string masked. */
export function maskStrings<Data>(data: Data, maskText: (text: string) => string = mask): Data {
  if (data === undefined) return data;
  return JSON.parse(
    JSON.stringify(data, (_, value) => (typeof value === 'string' ? maskText(value) : value)),
  );
}

/** Masks text in any ASCII-compatible encoding, and leaves all other bytes unchanged. */
export function maskBytes(bytes: Buffer): Buffer {
  return Buffer.from(mask(bytes.toString('latin1')), 'latin1');
}

/** Masks a log that a process wrote directly. Reads the whole file, so trim the log first. */
export function maskFile(path: string): void {
  const before = statSync(path, { throwIfNoEntry: false })?.isFile() && readIfPresent(path);
  if (!before) return;
  const after = maskBytes(before);
  if (!after.equals(before)) replaceFile(path, after);
}
