import { createHash } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** A short hash that distinguishes texts. It is too short to serve as proof of content. */
export function digest(text: string, length = 16): string {
  return sha256(text).slice(0, length);
}
