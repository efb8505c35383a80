import MarkdownIt from 'markdown-it';
import { type Hiding, plainAddress, visibleHtml, visibleInline } from './visible-inline.ts';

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

const labelOf = (text: string): string => text.trim().replace(/\s+/g, ' ').toLowerCase();

/** A page shows the definition of a link or a footnote only where the text refers to it. */
function visibleDefinition(source: string, used: ReadonlySet<string>, hiding: Hiding): string {
  const [, label = '', rest = ''] = /\[([^\]]*)\]:([\s\S]*)/.exec(source) ?? [];
  if (!used.has(labelOf(label))) return '';
  if (label.startsWith('^')) return `[${label}]:${visibleInline(rest, hiding)}`;
  return `[${label}]: ${plainAddress(/<[^>]*>?|\S+/.exec(rest)?.[0] ?? '')}`;
}

const FOOTNOTE = /^[ \t>]*\[\^[^\]\s]+\]:/m;

/** Keeps the source of what a page shows, block by block. Lines that belong to no block are left out. */
export function visibleBlocks(markdown: string): string {
  const source = markdown.replace(/\r\n?/g, '\n');
  const lines = source.split('\n');
  const tokens = blocksOf(source);
  const shown = lines.map((line): string | null => (/^[\s>]*$/.test(line) ? line : null));
  const hiding: Hiding = { open: null };
  const definitions: { line: number; text: string }[] = [];
  let row: { line: number; cells: string[] } | null = null;

  for (const { type, map, content, markup, info } of tokens) {
    if (type === 'tr_open') row = { line: map?.[0] ?? 0, cells: [] };
    else if (row) {
      // The parser has dropped the cells that the table has no column for, as a page does.
      if (type === 'inline') row.cells.push(visibleInline(content, hiding).replaceAll('|', '\\|'));
      if (type !== 'tr_close') continue;
      if (!hiding.open) shown[row.line] = `| ${row.cells.join(' | ')} |`;
      row = null;
    }
    if (!map) continue;
    const [first, end] = map;
    const text = (): string => lines.slice(first, end).join('\n');
    const keep = (visible: string): void => {
      shown.fill(null, first, end);
      if (visible.trim()) shown[first] = visible;
    };
    if (type === 'html_block') keep(visibleHtml(text(), hiding));
    else if (type === 'inline') {
      // Without the `>` that starts each line of a quotation, so that none of them can seem to close a tag.
      const footnote = content.search(FOOTNOTE);
      const own = footnote < 0 ? content : content.slice(0, footnote);
      for (const note of content.slice(own.length).split(/\n(?=[ \t]*\[\^)/))
        if (note && !hiding.open) definitions.push({ line: end - 1, text: note });
      const visible = visibleInline(own, hiding);
      const prefix = /^(?:[ \t>]|(?:[-+*]|\d+[.)]|#+)(?=[ \t]))*/.exec(lines[first] ?? '')?.[0] ?? '';
      keep(visible === content ? text() : visible && prefix + visible.trimEnd());
    } else if (hiding.open) continue;
    else if (type === 'fence')
      // Of the words after the opening fence, a page uses only the first, as the language.
      keep(
        text().replace(markup + info, () => markup + (/^\s*([\w+#.-]{1,20})(?!\S)/.exec(info)?.[1] ?? '')),
      );
    else if (type === 'code_block' || type === 'hr') keep(text());
    else if (type === 'heading_open' && /[=-]/.test(markup)) shown[end - 1] = lines[end - 1] ?? null;
    else if (type === 'table_open') shown[first + 1] = lines[first + 1] ?? null;
    else if (type === 'reference_definition') definitions.push({ line: first, text: text() });
  }

  const used = new Set(
    [...shown.join('\n').matchAll(/\[([^[\]]+)\]/g)].map(([, label]) => labelOf(label ?? '')),
  );
  for (const { line, text } of definitions) {
    const visible = visibleDefinition(text, used, { open: null });
    if (visible) shown[line] = shown[line] ? `${shown[line]}\n${visible}` : visible;
  }
  return shown.filter((line) => line !== null).join('\n');
}
