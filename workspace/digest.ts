import { createHash } from 'node:crypto';

/** A short name for a text, for telling texts apart rather than for proof. */
export function digest(text: string, length = 16): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
