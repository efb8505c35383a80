import MarkdownIt from 'markdown-it';
import { errorAt, type Problem } from '../../../../domain/plan/task.ts';
import { MAX_NESTING } from '../../format.ts';

export interface MarkdownLine {
  /** Counted from 0. */
  index: number;
  /** Where `text` starts in the file. */
  offset: number;
  /** The line with Unicode spaces replaced one for one by plain spaces, so columns still match the file. */
  text: string;
  indent: number;
  /** `hidden`: a comment or front matter. `code`: in a fence, or quoted. `indented`: code by its indentation alone. */
  kind: 'text' | 'blank' | 'heading' | 'rule' | 'code' | 'indented' | 'hidden';
  /** The innermost heading above the line. For a heading line, that heading. */
  heading: Heading | undefined;
  /** On the first line of a list item or code fence: the index of the line after the block. */
  blockEnd?: number;
  /** The line is in a block quote. Its kind is `code`, but it may state a dependency. */
  quoted?: boolean;
}

export interface Heading {
  line: MarkdownLine;
  level: number;
  text: string;
  parent: Heading | undefined;
  /** The index of the line after the heading's section. */
  end: number;
}

export interface Outline {
  lines: MarkdownLine[];
  headings: Heading[];
  problems: Problem[];
}

// Only block structure is needed, and inline rules take most of a Markdown parser's time.
const parser = new MarkdownIt({ html: true, maxNesting: 4 * MAX_NESTING }).disable([
  'inline',
  'reference',
  'text_join',
]);
const LOOKS_LIKE_BOX = /^\s*(?:[-*+]|\d+[.)])\s*\[.?\]/;
const LOOKS_LIKE_TASK = /^\s*(?:(?:[-*+]|\d+[.)])\s*\[.?\]|#{1,6}\s+(?:task|t)[ -]?\d)/i;

/**
 * Finds a document's headings and classifies each line, so that code samples and comments are not read as
 * tasks.
 */
export function parseOutline(source: string): Outline {
  const lines = splitLines(source);
  const outline: Outline = { lines, headings: [], problems: [] };
  const tooDeep = lines.find(({ text }) => /^(?:\s*(?:[-*+] |>)){64}/.test(text));
  if (tooDeep)
    return {
      ...outline,
      lines: [],
      problems: [errorAt(tooDeep.index + 1, `lists are nested more than ${MAX_NESTING} deep`)],
    };
  hideFrontMatter(lines);

  const setKind = (from: number, to: number, kind: MarkdownLine['kind']): void => {
    for (const line of lines.slice(from, to)) if (line.kind === 'text' || kind === 'code') line.kind = kind;
  };
  const tokens = parser.parse(lines.map(normalizeForParser).join('\n'), {});
  for (const [index, { type, map, tag, level, markup }] of tokens.entries()) {
    const [from, to] = map ?? [-1, -1];
    const line = lines[from];
    if (!line || line.kind === 'code') continue;
    if (type === 'list_item_open' && level > 2 * MAX_NESTING)
      return {
        ...outline,
        lines: [],
        problems: [errorAt(from + 1, `lists are nested more than ${MAX_NESTING} deep`)],
      };
    if (type === 'list_item_open' || type === 'fence') line.blockEnd ??= to;
    if (type === 'fence' && level === 0)
      outline.problems.push(...unclosedFence(lines.slice(from, to), markup));
    if (type === 'blockquote_open') for (const one of lines.slice(from, to)) one.quoted = true;
    // A fence may open on a list item's first line. That line still belongs to the item.
    if (type === 'fence' || type === 'blockquote_open')
      setKind(from + Number(LOOKS_LIKE_TASK.test(line.text)), to, 'code');
    else if (type === 'code_block' && level === 0) setKind(from, to, 'indented');
    else if (type === 'hr') setKind(from, to, 'rule');
    else if (type === 'html_block') setKind(from, to, 'hidden');
    else if (type === 'heading_open' && !LOOKS_LIKE_BOX.test(line.text)) {
      setKind(from, to, 'heading');
      const text = (tokens[index + 1]?.content ?? '').replace(/\s+/g, ' ').trim();
      outline.headings.push({
        line,
        level: Number(tag.slice(1)),
        text,
        parent: undefined,
        end: lines.length,
      });
    }
  }
  hideInlineComments(lines);
  outline.headings = outline.headings.filter(({ line }) => line.kind === 'heading');
  nestHeadings(outline);
  return outline;
}

function splitLines(source: string): MarkdownLine[] {
  let offset = source.startsWith('\uFEFF') ? 1 : 0;
  const pieces = source.slice(offset).split(/(\r\n?|\n)/);
  const lines: MarkdownLine[] = [];
  for (let at = 0; at < pieces.length; at += 2) {
    const text = (pieces[at] ?? '').replace(/[\u00a0\u2000-\u200b\u202f\u3000\uFEFF]/g, ' ');
    const indent = [...(/^[ \t]*/.exec(text)?.[0] ?? '')].reduce(
      (column, space) => (space === '\t' ? column + 4 - (column % 4) : column + 1),
      0,
    );
    lines.push({
      index: lines.length,
      offset,
      text,
      indent,
      kind: text.trim() === '' ? 'blank' : 'text',
      heading: undefined,
    });
    offset += text.length + (pieces[at + 1]?.length ?? 0);
  }
  return lines;
}

/** Repairs what a strict parser would misread: a list directly under `<details>`, `##Task 1` and `-[ ]`. */
function normalizeForParser({ text, kind }: MarkdownLine): string {
  if (kind === 'hidden') return '';
  return text
    .replace(/^(\s*)<(?!!--|pre\b)/i, '$1‹')
    .replace(/^(#{1,6})(?=(?:task|t)[ -]?\d)/i, '$1 ')
    .replace(/^(\s*[-*+])(?=\[.?\])/, '$1 ');
}

function hideFrontMatter(lines: MarkdownLine[]): void {
  if (lines[0]?.text.trim() !== '---' || !/^[\w-]+:/.test(lines[1]?.text ?? '')) return;
  const end = lines.findIndex(({ text }, index) => index > 0 && /^(?:---|\.\.\.)\s*$/.test(text));
  const matter = lines.slice(0, end + 1);
  if (!matter.some(({ text }) => LOOKS_LIKE_TASK.test(text))) for (const line of matter) line.kind = 'hidden';
}

/** Hides the later lines of an HTML comment that opens in the middle of a line. */
function hideInlineComments(lines: MarkdownLine[]): void {
  let opened: number | undefined;
  for (const { index, text, kind } of lines) {
    if (opened !== undefined && text.includes('-->')) {
      for (const line of lines.slice(opened + 1, index + 1)) line.kind = 'hidden';
      opened = undefined;
    } else if (kind === 'text' && text.includes('<!--')) {
      const bare = text.replace(/`[^`]*`/g, '');
      if (bare.lastIndexOf('<!--') > bare.lastIndexOf('-->')) opened ??= index;
    }
  }
}

function unclosedFence(block: readonly MarkdownLine[], markup: string): Problem[] {
  const [opening, ...rest] = block;
  const closed = rest
    .findLast(({ text }) => text.trim() !== '')
    ?.text.trim()
    .startsWith(markup);
  const hiddenTask = closed ? undefined : rest.find(({ text }) => LOOKS_LIKE_TASK.test(text));
  if (!opening || !hiddenTask) return [];
  return [
    errorAt(
      opening.index + 1,
      `this code fence is never closed, which hides the task on line ${hiddenTask.index + 1}`,
    ),
  ];
}

function nestHeadings({ lines, headings }: Outline): void {
  const starts = new Map(headings.map((heading) => [heading.line, heading]));
  let current: Heading | undefined;
  for (const line of lines) {
    const heading = starts.get(line);
    if (heading) {
      for (; current && current.level >= heading.level; current = current.parent) current.end = line.index;
      heading.parent = current;
      current = heading;
    }
    line.heading = current;
  }
}

/** The document's title: its first heading, if no other heading is of level 1. */
export function titleOf({ headings }: Outline): Heading | undefined {
  return headings.findLast(({ level }) => level === 1) === headings[0] ? headings[0] : undefined;
}

/** Returns a heading and its ancestors, outermost first. */
export function headingPath(heading: Heading | undefined): Heading[] {
  return heading ? [...headingPath(heading.parent), heading] : [];
}

/** Formats lines for a prompt, removing comments, common indentation and repeated blank lines. */
export function toPromptText(lines: readonly MarkdownLine[]): string {
  const shown = lines.filter(({ kind }) => kind !== 'hidden' && kind !== 'rule');
  const margin = shown.reduce(
    (least, { text }) => (text.trim() ? Math.min(least, text.length - text.trimStart().length) : least),
    Number.POSITIVE_INFINITY,
  );
  return shown
    .map(({ text }) => text.slice(margin).trimEnd())
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

/** Removes emphasis marks, and any leading emoji or punctuation. */
export function stripDecoration(text: string): string {
  return text
    .replace(/[*_~`]/g, '')
    .replace(/^[^\p{L}\p{N}]+/u, '')
    .trim();
}
