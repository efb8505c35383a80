import type { NewTask } from '../../format.ts';
import type { TextEdit } from '../../text-edits.ts';
import type { MarkdownLine } from './outline.ts';

export function insertAfter(line: MarkdownLine | undefined, lines: readonly string[], eol: string): TextEdit {
  const at = line ? line.offset + line.text.length : 0;
  return { start: at, end: at, text: lines.map((text) => eol + text).join('') };
}

/**
 * Formats a new task's notes, dependencies and check, one per line, with the labels that the parser
 * recognises.
 */
export function detailLines({ notes, parent, dependsOn, verify }: NewTask): string[] {
  const code = verify?.includes('`') ? `\`\` ${verify} \`\`` : `\`${verify}\``;
  return [
    notes?.replace(/\s+/g, ' '),
    parent && `Part of: ${parent.id}`,
    dependsOn && `Depends on: ${dependsOn.join(', ')}`,
    verify && `**Verify:** ${code}`,
  ].filter((line): line is string => !!line);
}
