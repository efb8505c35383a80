import type { StatedStatus } from '../../fields/status-words.ts';
import type { TextEdit } from '../../text-edits.ts';
import {
  type Heading,
  headingPath,
  type MarkdownLine,
  type Outline,
  stripDecoration,
  titleOf,
} from './outline.ts';

/** A line with a checkbox. */
export interface Checkbox {
  line: MarkdownLine;
  /** The text before the opening bracket. */
  bullet: string;
  /** What is between the brackets. */
  inside: string;
  /** Kiro's asterisk for optional work, as written. */
  star: string;
  text: string;
  /** The index of the line after the item's last line. */
  end: number;
  /** The checkbox under which this item is indented. */
  parent: Checkbox | undefined;
  /** The heading or line of text that introduces the item's list. */
  lead: MarkdownLine | undefined;
  /** True for an acceptance criterion, false for a piece of work. */
  criterion: boolean;
}

const BOX =
  /^(\s*(?:[-*+•–]|\d{1,9}[.)])?\s*)\[(\s*[xXхХ✓✔✅☑√~/>!?-]?\ufe0f?\s*)\](?![(:[])(\\?\*(?=\s))?\s*(.*)$/u;
/** Matches the text of an empty item, or of an item such as "None" that only says that its list is empty. */
export const NO_WORK =
  /^$|^[*_(]*(?:none|nothing|n\/a|无|暂无|なし|없음)(?: yet| currently| so far)?[*_).]*(?:\s*$| [—–(-])/iu;
export const BULLET = /^\s*(?:[-*+•–]|\d{1,9}[.)])\s/;

const CRITERIA = new RegExp(
  [
    '\\b(?:acceptance|success|exit|completion|done|validation|verification) (?:criteri(?:a|on)|checklist|metrics|conditions|scenarios)',
    '^(?:acceptance|criteria|dod|legend|example)(?:$| ?[:(])|^examples ?:|\\b(?:status|task|checkbox) legend$|definition of done|^done when|review checklist',
    '^(?:non-?goals|out[ -]of[ -]scope|open questions)',
    '^file list$',
    '验收|驗收|(?:完成|成功|验证)标准|验证(?:检查)?清单|受け?入れ?(?:基準|条件)|完了条件|(?:인수|완료|수용|성공) ?(?:기준|조건)|критерии',
    "crit[eèé]r\\p{L}+ d[e'’] ?(?:ac|succ|r[ée]ussite|[ée]xito)|(?:akzeptanz|abnahme|erfolgs)kriterien",
  ].join('|'),
  'iu',
);

/**
 * Whether a heading or label introduces checkboxes that are not tasks, such as "Acceptance criteria". "Phase
 * 4: Acceptance criteria editor" introduces tasks.
 */
function introducesCriteria(text: string): boolean {
  const words = stripDecoration(text.slice(0, 200)).replace(/^[\d.]+\s*/, '');
  const namesWork =
    /^(?:phase|step|stage|sprint|milestone|task|t)[ -]?\d/i.test(words) &&
    !/\d\W+\w+ criteria\W*$/i.test(words);
  return words.length < 80 && !namesWork && CRITERIA.test(words);
}

export function statusOfCheckbox({ inside }: Pick<Checkbox, 'inside'>): StatedStatus {
  const mark = inside.trim();
  if (mark === '') return 'todo';
  return /^[!?]/.test(mark) ? 'blocked' : /^[~/>-]/.test(mark) ? 'started' : 'done';
}

/** Returns the edit that puts `mark` between a checkbox's brackets. */
export function setCheckbox(
  { line, bullet, inside }: Pick<Checkbox, 'line' | 'bullet' | 'inside'>,
  mark: string,
): TextEdit {
  const start = line.offset + bullet.length + 1;
  return { start, end: start + inside.length, text: mark };
}

/** The mark that the plan already uses for a ticked checkbox, such as `x` or `X`. */
export function usualTick(boxes: readonly Checkbox[]): string {
  return boxes.find((box) => statusOfCheckbox(box) === 'done')?.inside.trim() ?? 'x';
}

/** Finds every checkbox outside code blocks and comments, nested by indentation. */
export function findCheckboxes(outline: Outline): Checkbox[] {
  const { lines, headings } = outline;
  const title = titleOf(outline);
  const criteriaHeadings = new Set(
    headings.filter((heading) => heading !== title && introducesCriteria(heading.text)),
  );
  const underCriteria = (heading: Heading | undefined): boolean =>
    headingPath(heading).some((one) => criteriaHeadings.has(one));

  const boxes: Checkbox[] = [];
  const open: Checkbox[] = [];
  /** A line such as "**Acceptance criteria:**", which marks the list after it as criteria. */
  let label: { indent: number; bulleted: boolean } | undefined;
  let afterExampleLead = false;
  let previous: MarkdownLine | undefined;
  let lead: MarkdownLine | undefined;
  for (const line of lines) {
    if (line.kind === 'blank' || line.kind === 'hidden') continue;
    const readable = line.kind === 'text' || (line.kind === 'indented' && !afterExampleLead);
    if (line.kind !== 'indented')
      afterExampleLead =
        line.kind === 'text' && /example|e\.g\.|format|like (?:this|so)|syntax|template/i.test(line.text);
    const match = readable ? BOX.exec(line.text) : null;
    const bulleted = match !== null || BULLET.test(line.text);

    // A line with no bullet or indentation continues the item directly above it, unless it introduces the
    // next list.
    const continuesItem =
      line.kind === 'text' &&
      !bulleted &&
      previous?.index === line.index - 1 &&
      !introducesNextList(line, lines);
    while (
      open.length > 0 &&
      !continuesItem &&
      (line.kind === 'heading' || line.indent <= (open.at(-1)?.line.indent ?? 0) + Number(match !== null))
    ) {
      if (line.kind === 'code' && line.index < (open.at(-1)?.line.blockEnd ?? 0)) break;
      open.pop();
    }
    if (
      label &&
      (line.kind === 'heading' ||
        line.indent < label.indent ||
        (line.indent === label.indent && (label.bulleted || !bulleted)))
    ) {
      label = undefined;
    }
    if (match && !NO_WORK.test(match[4] ?? '')) {
      const [, bullet = '', inside = '', star = '', text = ''] = match;
      const criterion =
        label !== undefined || (open.at(-1)?.criterion ?? false) || underCriteria(line.heading);
      const box = {
        line,
        bullet,
        inside,
        star,
        text: text.trimEnd(),
        end: line.index + 1,
        parent: open.at(-1),
        lead,
        criterion,
      };
      boxes.push(box);
      open.push(box);
    } else if (readable && isLabel(line.text) && introducesCriteria(line.text.replace(BULLET, ''))) {
      label ??= { indent: line.indent, bulleted };
    }
    if (open.length === 0 && !match && (line.kind === 'text' || line.kind === 'heading')) lead = line;
    for (const box of open) box.end = line.index + 1;
    previous = line;
  }
  return boxes;
}

const isLabel = (text: string): boolean =>
  /(?:[:：]\W{0,3}|\*\*|__)\s*$/.test(text.slice(-20)) || text.trim().split(/\s+/).length <= 3;

function introducesNextList({ text, indent, index }: MarkdownLine, lines: readonly MarkdownLine[]): boolean {
  const looksLikeTitle =
    /^\W{0,3}(?:phase|step|stage|part|sprint|milestone)\s*\d|^\*\*[^*]+\*\*:?$|:$/i.test(text.trim()) ||
    introducesCriteria(text);
  return indent === 0 && looksLikeTitle && BOX.test(lines[index + 1]?.text || (lines[index + 2]?.text ?? ''));
}
