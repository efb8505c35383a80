import { createHash } from 'node:crypto';

/** Letters and digits that look random, and are the same for the same seed. */
export function madeUp(seed: string, length = 24) {
  const bytes = createHash('shake256', { outputLength: 2 * length })
    .update(seed)
    .digest('base64');
  return `7q4Z${bytes.replace(/[^A-Za-z\d]/g, '')}`.slice(0, length);
}

export const githubToken = (seed: string) => `ghp_${madeUp(seed, 36)}`;
