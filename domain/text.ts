// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the sequences to remove
const TERMINAL_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;
const CONTROL = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Removes terminal escape sequences and control characters. */
export function printable(text: string): string {
  return text.replace(TERMINAL_SEQUENCE, '').replace(CONTROL, '').toWellFormed();
}

/** Truncates a text to `limit` characters with an ellipsis, without splitting a surrogate pair. */
export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Collapses a text to one printable line of at most `limit` characters. */
export function oneLine(text: string, limit = 200): string {
  const flat = printable(text.slice(0, limit * 8).replace(/\s+/g, ' '));
  return shorten(flat.trim(), limit);
}

/**
 * Converts a text to a name that is safe in a path, a git ref and a workflow id. Different texts may give the
 * same name.
 */
export function slug(text: string, limit = 40): string {
  const kept = [...text.replace(/[^\p{L}\p{N}_]+/gu, '-')].slice(0, limit).join('');
  return kept.replace(/^-|-$/g, '') || 'x';
}

/** Formats a number with thousands separators. Cheaper than toLocaleString, which loads locale data. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Adds a full stop, unless the text already ends like a sentence. */
export function withFullStop(text: string): string {
  return /[.?!…]$/.test(text) ? text : `${text}.`;
}

/** Joins names for a message. Names beyond `limit` are only counted. */
export function listed(names: readonly string[], limit = 8): string {
  const more = names.length - limit;
  return names.slice(0, limit).join(', ').toWellFormed() + (more > 0 ? ` and ${more} more` : '');
}

/** Quotes a word for a command that the user may paste into a shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>|&~]/g, '\\$&');
}

export function formatDuration(ms: number): string {
  if (ms < 10_000) return `${(Math.max(ms, 0) / 1000).toFixed(1).replace(/\.0$/, '')}s`;
  const seconds = Math.round(ms / 1000);
  const parts: [number, string][] = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds < 3600 ? seconds % 60 : 0, 's'],
  ];
  return parts.flatMap(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : [])).join(' ');
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
