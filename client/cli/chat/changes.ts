// Shows diffs, and the list of the files that a request changed.
import { describeHowToUndo, type FileDiff, type FileStat, type RequestUndo } from '../../api/agent/format.ts';
import { oneLine, plural } from '../../api/format/index.ts';
import { paint, plain } from '../output/terminal.ts';

const LISTED_FILES = 20;
const LINE_STYLES = { '+': 'green', '-': 'red' } as const;

/** Escapes control characters instead of dropping them, so that the user sees all of a command or a changed line. */
export const visible = (text: string): string =>
  text.replace(
    /[^\P{C}\n\t]|[\u2028\u2029]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );

function statLine({ path, change, added, removed }: FileStat, width = 0): string {
  const counts = [added && paint('green', `+${added}`), removed && paint('red', `-${removed}`)].filter(
    Boolean,
  );
  return `  ${paint('dim', change.padEnd(width ? 8 : 0))} ${oneLine(path).padEnd(width)}  ${counts.join(' ')}`.trimEnd();
}

/** Shows up to `most` lines of a diff, each with its number in the file. */
export function diffLines(diff: FileDiff, most: number): string[] {
  const rows: string[] = [];
  let [old, now] = [0, 0];
  for (const line of diff.lines.slice(0, most)) {
    const [hunk, oldStart, newStart] = /^@@ -(\d+),\d+ \+(\d+)/.exec(line) ?? [];
    const sign = line.charAt(0);
    if (hunk) {
      [old, now] = [Number(oldStart), Number(newStart)];
      if (rows.length > 0) rows.push(paint('dim', '      ⋮'));
    } else if (sign !== '\\') {
      const number = String(sign === '-' ? old : now).padStart(7);
      const style = sign === '+' || sign === '-' ? LINE_STYLES[sign] : 'dim';
      rows.push(`${paint('dim', number)} ${paint(style, visible(line).replaceAll('\t', '    '))}`);
      if (sign !== '+') old++;
      if (sign !== '-') now++;
    }
  }
  const more = Math.max(diff.lines.length - most, 0) + diff.omitted;
  return [
    statLine(diff),
    ...rows,
    ...(more > 0 ? [paint('dim', `      … ${plural(more, 'more line')}`)] : []),
  ];
}

/** Lists the files that a request changed, and says how to undo it. */
export function changedFilesLines(undo: RequestUndo, command?: string): string[] {
  const stats = undo.stats ?? undo.files.map((path): FileStat => ({ path, change: 'modified' }));
  const files = stats.filter(({ path }) => path !== '.git');
  const count = undo.count - (stats.length - files.length);
  const shown = files.slice(0, LISTED_FILES);
  const width = Math.min(Math.max(...shown.map(({ path }) => path.length)), 60);
  return [
    ...(count > 0 ? [paint('bold', `Changed ${plural(count, 'file')}:`)] : []),
    ...shown.map((stat) => statLine(stat, width)),
    ...(count > shown.length ? [`  and ${count - shown.length} more`] : []),
    plain(describeHowToUndo(undo, command)),
  ];
}
