import { findFormats } from './formats.ts';
import { findKnown, isPublicValue } from './known.ts';
import { isStockValue } from './values.ts';

export interface Secret {
  /** The name of the variable or setting, or of the format, such as GITHUB_TOKEN. */
  name: string;
  /** The secret as the text has it, which may be an escaped form or one line of it. */
  value: string;
  /** `environment` includes the keyring. `format` means that only the look of the text gave it away. */
  source: 'environment' | 'file' | 'format';
}

export interface SecretMatch extends Secret {
  start: number;
  end: number;
  /** Whether the match is reason enough to refuse work. Every match is masked. */
  isCertain: boolean;
}

/** Nothing shorter is a secret. Most strings in JSON data are shorter, and need no search. */
const MIN_LENGTH = 8;
/** A shorter value can appear in code by chance, unless it mixes letters with digits. */
const MIN_CERTAIN_LENGTH = 12;

const isDistinctive = (value: string): boolean =>
  !isStockValue(value) && (value.length >= MIN_CERTAIN_LENGTH || (/\d/.test(value) && /[a-z]/i.test(value)));

/** The one scanner. Finds known secrets and token-shaped text, in order. Overlapping matches are joined. */
export function findSecrets(text: string): SecretMatch[] {
  if (text.length < MIN_LENGTH) return [];
  const all: Omit<SecretMatch, 'value'>[] = [
    ...findKnown(text).map(({ secret: { name, value, prefix, project }, start, end, isCommitted }) => ({
      name,
      source: project ? ('file' as const) : ('environment' as const),
      start,
      end,
      isCertain: !isCommitted && (!!prefix || isDistinctive(value)),
    })),
    ...findFormats(text)
      .filter(({ start, end, isCertain }) => isCertain || !isPublicValue(text.slice(start, end)))
      .map((match) => ({ ...match, source: 'format' as const })),
  ];
  const joined: typeof all = [];
  for (const match of all.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (last && match.start < last.end) {
      last.end = Math.max(last.end, match.end);
      last.isCertain ||= match.isCertain;
    } else joined.push(match);
  }
  return joined.map((match) => ({ ...match, value: text.slice(match.start, match.end) }));
}

export const holdsSecret = (text: string): boolean => findSecrets(text).length > 0;

/** Replaces each secret in a text with what `replacement` returns for it. */
export function replaceSecrets(text: string, replacement: (secret: SecretMatch) => string): string {
  let [result, at] = ['', 0];
  for (const match of findSecrets(text)) {
    result += text.slice(at, match.start) + replacement(match);
    at = match.end;
  }
  return result + text.slice(at);
}
