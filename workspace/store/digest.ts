import { createHash } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** A short name for a text, for telling texts apart rather than for proof. */
export function digest(text: string, length = 16): string {
  return sha256(text).slice(0, length);
}
