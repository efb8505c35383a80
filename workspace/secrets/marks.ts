// A reversible mask, for text that a model may write back. Source code does not use the brackets of a mark.
import { createHmac } from 'node:crypto';
import { Home } from '../store/home.ts';
import { knownSecrets } from './known.ts';
import { replaceSecrets, type Secret } from './scan.ts';

const MARK = /⟦([\w:.-]+(?:#[\da-f]{8})?)⟧/g;

/** The secret behind each mark that this process has made. Secrets are never stored. */
const marked = new Map<string, Secret>();
let key: Buffer | undefined;

/**
 * A variable of the environment is marked `⟦NAME⟧`. A name can stand for several other secrets, so their marks add a
 * digest of the value: `⟦NAME#1a2b3c4d⟧`. The digest is keyed, so that it cannot be used to guess a password.
 */
function markOf({ name, value, source }: Secret): string {
  let label = name;
  if (source !== 'environment' || process.env[name]?.trim() !== value) {
    key ??= new Home().signingKey();
    label += `#${createHmac('sha256', key).update(`mark\0${value}`).digest('hex').slice(0, 8)}`;
  }
  marked.set(label, { name, value, source });
  return `⟦${label}⟧`;
}

/** Replaces each secret with a mark that stands for exactly that text, in this process and in later ones. */
export function maskForModel(text: string): string {
  return replaceSecrets(text, markOf);
}

/** Turns marks into the `[NAME]` form of `mask`, for a model's text that is never restored. */
export function withoutMarks(text: string): string {
  return text.replace(MARK, (mark, label: string) =>
    label.includes('#') || label in process.env ? `[${label.split('#')[0]}]` : mark,
  );
}

/**
 * Restores the secrets that `isAllowed` accepts. `withheld` has the labels of the marks that remain, and a text
 * that still has such a mark must not be written. `original` is the present text of the file that is being changed.
 * After a restart, token-shaped text can be restored only from there.
 */
export function unmask(
  text: string,
  isAllowed: (secret: Secret) => boolean,
  original = '',
): { text: string; withheld: string[] } {
  if (!text.includes('⟦')) return { text, withheld: [] };
  for (const source of [original, ...knownSecrets().map(({ prefix = '', value }) => prefix + value)])
    maskForModel(source);
  const withheld: string[] = [];
  const restored = text.replace(MARK, (mark, label: string) => {
    const secret = marked.get(label);
    if (secret && isAllowed(secret)) return secret.value;
    // Any other text in these brackets, such as ⟦x⟧ in a paper on semantics, is not a mark.
    if (secret || (label.includes('#') && !original.includes(mark))) withheld.push(label);
    return mark;
  });
  return { text: restored, withheld };
}
