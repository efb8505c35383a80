import MarkdownIt from 'markdown-it';
import { labelOf, type Page, plainAddress, visibleHtml, visibleInline } from './visible-inline.ts';

type Parser = InstanceType<typeof MarkdownIt>;
type Token = ReturnType<Parser['parse']>[number];

let parser: Parser | undefined;

function blocksOf(markdown: string): Token[] {
  if (!parser) {
    parser = new MarkdownIt({ html: true });
    parser.core.ruler.enableOnly(['block']);
    parser.validateLink = () => true;
  }
  return parser.parse(markdown, {});
}

const DEFINITION = /\[((?:[^\]\\]|\\[\s\S])*)\]:([\s\S]*)/;
const FOOTNOTE = /^[ \t>]*\[\^[^\]\s]+\]:/;

/** A page shows the definition of a link or a footnote only where the text refers to it. */
function visibleDefinition(source: string, page: Page): string {
  const [, label = '', rest = ''] = DEFINITION.exec(source) ?? [];
  if (!page.used.has(labelOf(label))) return '';
  if (label.startsWith('^')) return `[${label}]:${visibleInline(rest, { ...page, hiddenBy: null })}`;
  return `[${label}]: ${plainAddress(/<[^>]*>?|\S+/.exec(rest)?.[0] ?? '')}`;
}

/** The line after a footnote, which on GitHub takes in the lines that follow it and any indented blocks. */
function endOfFootnote(lines: readonly string[], first: number): number {
  let end = first + 1;
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? '';
    if (FOOTNOTE.test(line) || (at > end && /^\S/.test(line))) break;
    if (line.trim()) end = at + 1;
  }
  return end;
}

/** Keeps the source of what a page shows, block by block. Lines that belong to no block are left out. */
export function visibleBlocks(markdown: string): string {
  const source = markdown.replace(/\r\n?/g, '\n');
  const lines = source.split('\n');
  const tokens = blocksOf(source);
  const shown = lines.map((line): string | null => (/^[\s>]*$/.test(line) ? line : null));
  const defined = tokens.flatMap(({ type, map }) =>
    type === 'reference_definition' && map
      ? labelOf(DEFINITION.exec(lines.slice(...map).join('\n'))?.[1] ?? '')
      : [],
  );
  const page: Page = { hiddenBy: null, defined: new Set(defined), used: new Set() };
  const definitions: { line: number; text: string }[] = [];
  let row: { line: number; cells: string[] } | null = null;

  let afterFootnotes = 0;
  /** The parser does not know footnotes, so their lines are taken out of its blocks. */
  const takeFootnotes = (first: number): void => {
    let line = first;
    do {
      afterFootnotes = endOfFootnote(lines, line);
      if (!page.hiddenBy) definitions.push({ line, text: lines.slice(line, afterFootnotes).join('\n') });
      shown.fill(null, line, afterFootnotes);
      line = afterFootnotes;
    } while (FOOTNOTE.test(lines[line] ?? ''));
  };

  for (const { type, map, content, markup, info } of tokens) {
    if (map && map[0] < afterFootnotes) continue;
    if (type === 'tr_open') row = { line: map?.[0] ?? 0, cells: [] };
    else if (row) {
      // The parser has dropped the cells that the table has no column for, as a page does.
      if (type === 'inline') row.cells.push(visibleInline(content, page).replaceAll('|', '\\|'));
      if (type !== 'tr_close') continue;
      if (!page.hiddenBy) shown[row.line] = `| ${row.cells.join(' | ')} |`;
      row = null;
    }
    if (!map) continue;
    const [first, end] = map;
    const text = (): string => lines.slice(first, end).join('\n');
    const keep = (visible: string): void => {
      shown.fill(null, first, end);
      if (visible.trim()) shown[first] = visible;
    };
    if (type === 'html_block') keep(visibleHtml(text(), page));
    else if (type === 'inline') {
      // `content` lacks the `>` that starts each line of a quotation, which could be mistaken for the end of
      // a tag.
      const own = content.split('\n');
      const footnote = own.findIndex((line) => FOOTNOTE.test(line));
      if (footnote >= 0) takeFootnotes(first + footnote);
      const visible = visibleInline(own.slice(0, footnote < 0 ? undefined : footnote).join('\n'), page);
      const prefix = /^(?:[ \t>]|(?:[-+*]|\d+[.)]|#+)(?=[ \t]))*/.exec(lines[first] ?? '')?.[0] ?? '';
      keep(visible === content ? text() : visible && prefix + visible.trimEnd());
    } else if (page.hiddenBy) continue;
    else if (type === 'fence')
      // Of the words after the opening fence, a page uses only the first, as the language.
      keep(
        text().replace(markup + info, () => markup + (/^\s*([\w+#.-]{1,20})(?!\S)/.exec(info)?.[1] ?? '')),
      );
    else if (type === 'code_block' || type === 'hr') keep(text());
    else if (type === 'heading_open' && /[=-]/.test(markup)) shown[end - 1] = lines[end - 1] ?? null;
    else if (type === 'table_open') shown[first + 1] = lines[first + 1] ?? null;
    else if (type === 'reference_definition' && /^[^[]*\[\^/.test(text())) takeFootnotes(first);
    else if (type === 'reference_definition') definitions.push({ line: first, text: text() });
  }

  for (const { line, text } of definitions) {
    const visible = visibleDefinition(text, page);
    if (visible) shown[line] = shown[line] ? `${shown[line]}\n${visible}` : visible;
  }
  return shown.filter((line) => line !== null).join('\n');
}
