import type { NewTask } from '../../format.ts';
import type { TextEdit } from '../../text-edits.ts';
import type { MarkdownLine } from './outline.ts';

export function insertAfter(line: MarkdownLine | undefined, lines: readonly string[], eol: string): TextEdit {
  const at = line ? line.offset + line.text.length : 0;
  return { start: at, end: at, text: lines.map((text) => eol + text).join('') };
}

export const codeSpan = (text: string): string => (text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``);

/** The marker of the first unordered list in these lines: `-`, `*` or `+`. */
export function usualMarker(lines: readonly MarkdownLine[], fallback = '-'): string {
  return (
    lines.find(({ kind, text }) => kind === 'text' && /^\s*[-*+] /.test(text))?.text.trim()[0] ?? fallback
  );
}

/**
 * Formats a new task's notes, dependencies and check, one per line, with the labels that the parser
 * recognises.
 */
export function detailLines({ notes, parent, dependsOn, verify }: NewTask): string[] {
  return [
    notes?.replace(/\s+/g, ' '),
    parent && `Part of: ${parent.id}`,
    dependsOn && `Depends on: ${dependsOn.join(', ')}`,
    verify && `**Verify:** ${codeSpan(verify)}`,
  ].filter((line): line is string => !!line);
}
