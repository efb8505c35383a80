// Removes hidden text from inside one block of Markdown or HTML. Each character is read a bounded number of times.

/** What the blocks of one text share. */
export interface Page {
  /** HTML that hides what follows it. With no `element`, it is never closed. */
  hiddenBy: { element: string | null; depth: number } | null;
  /** The labels of the link definitions. */
  defined: ReadonlySet<string>;
  /** The labels that the visible text refers to. */
  used: Set<string>;
}

export const labelOf = (text: string): string => text.trim().replace(/\s+/g, ' ').toLowerCase().toUpperCase();
const LABEL = /\[((?:[^[\]\\]|\\[\s\S])+)\]/y;

const ATTRIBUTE = /\s+[a-z_:][\w.:-]*(?:\s*=\s*(?:[^\s"'=<>`]+|'[^']*'|"[^"]*"))?/.source;
const MARKDOWN_TAG = new RegExp(`<(/?)([a-z][a-z\\d-]*)((?:${ATTRIBUTE})*)\\s*/?>`, 'iy');
/** A browser is more lenient than Markdown about what a tag is. */
const BROWSER_TAG = /<(\/?)([a-z][^\s/>]*)(?![^\s/>])((?:[^>=]|=\s*"[^"]*"|=\s*'[^']*'|=(?!\s*["']))*)>/iy;
const AUTOLINK = /<[a-z][a-z\d+.-]{1,31}:[^\s<>]*>/iy;
const LINK_TARGET =
  /\(\s*(?!\s)(<(?:[^<>\n\\]|\\.)*>|(?:[^\s()\\]|\\.|\((?:[^\s()]|\([^\s()]*\))*\))*)(?:\s+(?:"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'|\((?:[^()\\]|\\[\s\S])*\)))?\s*\)/y;
const UNSHOWN_ELEMENT =
  /^(?:script|style|template|noscript|noembed|noframes|iframe|svg|math|video|audio|rp)$/;
const EMPTY_ELEMENT = /^(?:br|hr|img|input|source|wbr)$/;
const HIDING_ATTRIBUTE =
  /\shidden\b|display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?![.\d])/i;
const COMMENTS = [
  ['<!--', '-->'],
  ['<![CDATA[', ']]>'],
  ['<?', '?>'],
] as const;

/** A link's address is kept, because a reader can follow it. One with spaces is a way to hide a sentence. */
export const plainAddress = (address: string): string => (/\s/.test(address) ? '' : address);

/** Returns a function that finds the end of the code span whose opening backticks start at a position. */
function codeSpanFinder(text: string): (start: number, length: number) => number | undefined {
  const runs = new Map<number, number[]>();
  for (const { 0: run, index } of [...text.matchAll(/`+/g)].reverse()) {
    if (!runs.has(run.length)) runs.set(run.length, []);
    runs.get(run.length)?.push(index);
  }
  return (start, length) => {
    const later = runs.get(length) ?? [];
    while ((later.at(-1) ?? Number.POSITIVE_INFINITY) <= start) later.pop();
    const next = later.at(-1);
    return next === undefined ? undefined : next + length;
  };
}

class Scanner {
  private at = 0;
  private readonly shown: string[] = [];
  /** For each open bracket, where an image's description starts in `shown`, or null for a link. */
  private readonly brackets: (number | null)[] = [];
  /** What may be a reference to a definition, and its position in `shown`. */
  private readonly labels: { label: string; position: number }[] = [];
  private readonly absent = new Set<string>();
  private readonly codeSpanEnd: ReturnType<typeof codeSpanFinder>;

  constructor(
    private readonly text: string,
    private readonly isHtml: boolean,
    private readonly page: Page,
  ) {
    this.codeSpanEnd = codeSpanFinder(text);
  }

  scan(): string {
    while (this.at < this.text.length && this.page.hiddenBy?.element !== null) {
      if (this.text[this.at] === '<') this.angleBracket();
      else if (this.isHtml) this.show(this.take(/[^<]+/y)?.[0]);
      else this.markdown();
    }
    for (const { label } of this.labels) this.page.used.add(label);
    return this.shown.join('');
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  private labelAt(start: number): string {
    LABEL.lastIndex = start;
    return labelOf(LABEL.exec(this.text)?.[1] ?? '');
  }

  private show(text = ''): void {
    if (!this.page.hiddenBy) this.shown.push(text);
  }

  private markdown(): void {
    const start = this.at;
    const piece = this.take(/\\[!-/:-@[-`{-~]|`+|!\[|[^<\\`![\]]+|[\s\S]/y)?.[0] ?? '';
    if (piece.startsWith('`')) this.at = this.codeSpanEnd(start, piece.length) ?? this.at;
    if (piece === '[' && !this.page.hiddenBy)
      this.labels.push({ label: this.labelAt(start), position: this.shown.length });
    if (piece === ']' && this.brackets.length > 0) this.closeBracket();
    else this.show(this.text.slice(start, this.at));
    if (piece === '[' || piece === '![') this.brackets.push(piece === '[' ? null : this.shown.length);
  }

  private closeBracket(): void {
    const description = this.brackets.pop();
    if (typeof description === 'number') this.shown.length = description;
    while ((this.labels.at(-1)?.position ?? -1) >= this.shown.length) this.labels.pop();
    const target = this.take(LINK_TARGET);
    // In `[text][label]` the label is not shown, so like an address it must not be a sentence.
    const label = target ? '' : this.labelAt(this.at);
    if (label !== plainAddress(label) && this.page.defined.has(label)) this.take(LABEL);
    this.show(target ? `](${plainAddress(target[1] ?? '')})` : ']');
  }

  private skipPast(end: string): boolean {
    const found = this.absent.has(end) ? -1 : this.text.indexOf(end, this.at + 2);
    if (found < 0) this.absent.add(end);
    else this.at = found + end.length;
    return found >= 0;
  }

  private angleBracket(): void {
    const tag = this.take(this.isHtml ? BROWSER_TAG : MARKDOWN_TAG);
    if (tag) {
      this.tag(tag[1] === '/', (tag[2] ?? '').toLowerCase(), tag[3] ?? '');
      return;
    }
    const next = this.text.slice(this.at, this.at + 9);
    const declaration = this.isHtml ? /^<[!/]/ : /^<![a-z]/i;
    const end = COMMENTS.find(([start]) => next.startsWith(start))?.[1] ?? (declaration.test(next) && '>');
    if (end && this.skipPast(end)) return;
    if (this.isHtml && /^<[a-z!?/]/i.test(next)) this.page.hiddenBy = { element: null, depth: 1 };
    else this.show((this.take(AUTOLINK) ?? this.take(/</y))?.[0]);
  }

  private tag(closes: boolean, element: string, attributes: string): void {
    const open = this.page.hiddenBy;
    if (open) {
      if (open.element === element) open.depth += closes ? -1 : 1;
      if (open.depth === 0) this.page.hiddenBy = null;
    } else if (element === 'br') this.show('\n');
    else if (element === 'img') this.show(`![](${/\ssrc=["']?([^\s"']*)/i.exec(attributes)?.[1] ?? ''})`);
    else if (closes || EMPTY_ELEMENT.test(element))
      this.show(/^(?:t[dh]|li|p|summary)$/.test(element) ? ' ' : '');
    else if (UNSHOWN_ELEMENT.test(element) || HIDING_ATTRIBUTE.test(attributes))
      this.page.hiddenBy = { element, depth: 1 };
  }
}

export const visibleInline = (text: string, page: Page): string => new Scanner(text, false, page).scan();
export const visibleHtml = (text: string, page: Page): string => new Scanner(text, true, page).scan();
