import { detailsOf, findFields } from '../syntax/fields.ts';
import type { MarkdownLine } from '../syntax/outline.ts';

/** Matches the punctuation before a "Run: …" or "Verify: …" that follows a task's words, or the start of the text. */
const BEFORE_CHECK =
  /(?:^|[.,;:]? +[—–(|-] ?|[.,;:] +| +(?=[*_]*[RV]))(?=[*_]*(?:(?:[Rr]un|[Vv]erify)[*_]*:|[Rr]un `))/g;

/** A check written on a checkbox's own line. */
export interface InlineCheck {
  /** The task's words before the check. */
  before: string;
  /** The check, as if it were the first line under the task. */
  line: MarkdownLine;
}

/** Finds a check in the text of a checkbox. Its "Expected:" may be on the next line. */
export function findInlineCheck(
  text: string,
  line: MarkdownLine,
  next: MarkdownLine | undefined,
): InlineCheck | undefined {
  const outsideCode = text
    .slice(0, 2000)
    .replace(/`([^`]*)`/g, (_, code) => `\`${'x'.repeat(code.length)}\``);
  const expectation = next && /^\W*expect/i.test(next.text) ? [next] : [];
  for (const { 0: gap, index } of outsideCode.matchAll(BEFORE_CHECK)) {
    const rest = text.slice(index + gap.length);
    const own: MarkdownLine = { ...line, text: gap.includes('(') ? rest.replace(/\)\.?$/, '') : rest };
    const lines = [own, ...expectation];
    if (detailsOf(findFields([own]), lines).verify) return { before: text.slice(0, index), line: own };
  }
  return undefined;
}
