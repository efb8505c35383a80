import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import { findSecrets } from '../../../../../workspace/secrets/scan.ts';
import { ToolError } from '../tool.ts';
import { hasLineNumbers, withoutCopiedNumbers, withoutLineNumbers } from './line-numbers.ts';
import { linesOf, numbered } from './reading.ts';

export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

const SHOWN_LINES = 40;

/** Converts `text` to the line ending that most lines of `like` use. */
export function withLineEndsOf(like: string, text: string): string {
  const [all, windows] = [like.split('\n').length - 1, like.split('\r\n').length - 1];
  return all === 0 ? text : text.replace(/\r?\n/g, windows * 2 > all ? '\r\n' : '\n');
}

/** Suggests the lines that share the most words with text that was not found. */
function closestBlock(text: string, wanted: string): string {
  const wordsOf = (some: string): string[] => some.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
  const words = new Set(wordsOf(wanted));
  const lines = linesOf(text);
  // A line's other words lower its score only slightly, because the model may have quoted only part of the
  // line.
  const scores = lines.map((line) => {
    const own = [...new Set(wordsOf(line))];
    const shared = own.filter((word) => words.has(word)).join('').length;
    return shared && shared * (1 + shared / own.join('').length);
  });
  const height = linesOf(wanted).length;
  let best = { score: 0, end: -1 };
  for (let end = 0, score = 0; end < lines.length; end++) {
    score += (scores[end] ?? 0) - (scores[end - height] ?? 0);
    if (score > best.score) best = { score, end };
  }
  if (best.end < 0) return 'The file has no similar text. Read the file first.';
  const first = Math.max(best.end - height + 1, 0);
  const block = numbered(lines.slice(first, first + Math.min(height, SHOWN_LINES)), first + 1);
  return `The closest lines are these. Copy them exactly, without their numbers:\n${block.join('\n')}`;
}

/** Like `text.split(wanted)`, but a match must not start or end inside a secret, which the model cannot see. */
function splitAroundSecrets(text: string, wanted: string): string[] {
  const secrets = findSecrets(text);
  const isInSecret = (at: number): boolean => secrets.some(({ start, end }) => start < at && at < end);
  const parts: string[] = [];
  let from = 0;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, Math.max(at + 1, from))) {
    if (isInSecret(at) || isInSecret(at + wanted.length)) continue;
    parts.push(text.slice(from, at));
    from = at + wanted.length;
  }
  return [...parts, text.slice(from)];
}

/** Removes the line numbers that the model has copied into a replacement. Text that the file has is left as it is. */
function unnumbered(plain: string, old_string: string, new_string: string): [string, string] {
  const bare = withoutLineNumbers(old_string);
  if (plain.includes(old_string) || !hasLineNumbers(old_string) || !bare.trim() || !plain.includes(bare))
    return [old_string, withoutCopiedNumbers(new_string, plain)];
  // The model numbers the new text as it did the old, or not at all.
  const first = Number.parseInt(old_string, 10);
  return [bare, Number.parseInt(new_string, 10) === first ? withoutLineNumbers(new_string) : new_string];
}

/**
 * Applies one replacement. The model sees LF line endings, so they match both LF and CRLF. All other text
 * stays byte for byte.
 */
export function applyReplacement(text: string, given: Replacement): string {
  const plain = text.replaceAll('\r\n', '\n');
  const [wanted, new_string] = unnumbered(plain, given.old_string.replaceAll('\r\n', '\n'), given.new_string);
  if (wanted === new_string)
    throw new ToolError('old_string and new_string are the same. Give the text as it should become.');
  const between = splitAroundSecrets(plain, wanted);
  if (between.length === 1)
    throw new ToolError(`old_string is not in the file. ${closestBlock(maskForModel(plain), wanted)}`);
  if (between.length > 2 && !given.replace_all)
    throw new ToolError(
      `old_string occurs ${between.length - 1} times. Add lines around it to make it unique, or set replace_all.`,
    );

  let at = 0;
  const take = (length: number): string => {
    const from = at;
    for (let taken = 0; taken < length; taken++) at += text.startsWith('\r\n', at) ? 2 : 1;
    return text.slice(from, at);
  };
  const usual = withLineEndsOf(text, new_string);
  return between
    .map((kept, index) => (index > 0 ? withLineEndsOf(take(wanted.length), usual) : '') + take(kept.length))
    .join('');
}
