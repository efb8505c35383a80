import type { Task } from './task.ts';

const LABELS =
  'acceptance(?: criteri(?:a|on)| scenarios| tests)?|(?:success|exit|completion|done) criteria|criteria|definition of done|dod|done when|deliverables?';
/** A heading, or a line such as "**Acceptance criteria:**". Groups: indentation, list marker, text after the colon. */
const LABEL = new RegExp(
  String.raw`^(\s*)(?:#{1,6} +|([-*+] +))?[*_]{0,2}(?:${LABELS})(?: \([^)]*\))?[*_]{0,2}(?:\s?[:：][*_]{0,2}\s*(.*)|\s*)$`,
  'i',
);
const ITEM = /^(\s*)(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?(.*)$/;
const FENCE = /^\s*(?:```|~~~)/;
/** A reviewer answers for each criterion, so a longer list is left to the description. */
const MOST_CRITERIA = 50;

const indentOf = (line: string): number => line.length - line.trimStart().length;

/** The items of the list that starts `lines`, each with its nested lines. Items must be indented by at least `least`. */
function listItems(lines: readonly string[], start: number, least: number): string[] {
  const items: string[] = [];
  let level: number | undefined;
  for (let index = start; index < lines.length && items.length <= MOST_CRITERIA; index++) {
    const line = lines[index] ?? '';
    if (line.trim() === '') continue;
    const [, , text] = ITEM.exec(line) ?? [];
    const indent = indentOf(line);
    if (indent < least || LABEL.test(line)) break;
    if (level !== undefined && indent > level) items.push(`${items.pop()} ${(text ?? line).trim()}`);
    else if (text === undefined || (level !== undefined && indent < level)) break;
    else {
      level = indent;
      items.push(text.trim());
    }
  }
  return items;
}

/** The criteria that a description lists under a label such as "Acceptance criteria". */
function criteriaIn(description: string): string[] {
  let inCode = false;
  const lines = description.split(/\r?\n/).filter((line) => {
    if (FENCE.test(line)) inCode = !inCode;
    return !inCode && !FENCE.test(line);
  });
  return lines.flatMap((line, index) => {
    const match = LABEL.exec(line.slice(0, 2000));
    if (!match) return [];
    const [, indent = '', marker, inline] = match;
    if (inline?.trim()) return inline.trim();
    return listItems(lines, index + 1, indent.length + (marker ? 1 : 0));
  });
}

/** A task's acceptance criteria: those in its description, and those in its own field. */
export function acceptanceCriteria({
  description,
  acceptance,
}: Pick<Task, 'description' | 'acceptance'>): string[] {
  return [...new Set([...criteriaIn(description).filter(Boolean).slice(0, MOST_CRITERIA), ...acceptance])];
}
