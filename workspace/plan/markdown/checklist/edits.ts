import type { PlanStatus } from '../../../../domain/plan/task.ts';
import type { NewTask } from '../../format.ts';
import { nextId } from '../../identity.ts';
import type { TextEdit } from '../../text-edits.ts';
import { BULLET, type Checkbox, setCheckbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import type { MarkdownLine, Outline } from '../syntax/outline.ts';
import { detailLines, insertAfter, usualMarker } from '../syntax/writing.ts';
import { type ChecklistItem, isFinishedSection, STRUCK } from './items.ts';

const BOX_WIDTH = '[ ] '.length;
const isStandardMark = (mark: string): boolean => /^[ x]$/i.test(mark);
const cut = (start: number, length: number): TextEdit => ({ start, end: start + length, text: '' });
const numberOf = ({ bullet }: Checkbox): number => Number(/\d+/.exec(bullet)?.[0]);

/** Edits a checklist, following its markers, indentation, numbering and blank lines. */
export class ChecklistWriter {
  constructor(
    private readonly outline: Outline,
    private readonly items: readonly ChecklistItem[],
    private readonly tick: string,
    private readonly eol: string,
  ) {}

  /** Returns the edits that record a status on an item and its steps. */
  status({ box, steps, task }: ChecklistItem, status: PlanStatus): TextEdit[] {
    const edits: TextEdit[] = [];
    const mark = { done: this.tick, blocked: '!', todo: ' ', skipped: ' ' }[status];
    if (statusOfCheckbox(box) !== (status === 'skipped' ? 'todo' : status))
      edits.push(setCheckbox(box, mark), ...this.reindent(box, mark));
    if (status === 'done')
      edits.push(
        ...steps
          .filter((step) => statusOfCheckbox(step) !== 'done')
          .map((step) => setCheckbox(step, this.tick)),
      );
    if (status === 'todo' && task.status === 'done')
      edits.push(...steps.map((step) => setCheckbox(step, ' ')));

    const bracketEnd = box.line.offset + box.bullet.length + box.inside.length + 2;
    const end = box.line.offset + box.line.text.trimEnd().length;
    const start = end - box.text.length;
    const struck = STRUCK.exec(box.text);
    if (status === 'skipped' && !struck && !box.star)
      edits.push({ start, end: start, text: '~~' }, { start: end, end, text: '~~' });
    if (status === 'todo' || status === 'blocked') {
      if (struck) edits.push(cut(start, 2), cut(start + 2 + (struck[1]?.length ?? 0), 2));
      if (box.star) edits.push(cut(bracketEnd, box.star.length));
    }
    return edits;
  }

  /** Returns the edit that appends a line of detail to an item. */
  detail({ box }: ChecklistItem, text: string): TextEdit {
    const body = this.bodyOf(box);
    const lastBlock = body.findLastIndex(({ kind }) => kind === 'blank');
    const endsInParagraph = lastBlock !== -1 && !body.slice(lastBlock).some((line) => BULLET.test(line.text));
    const lines = [...(endsInParagraph ? [''] : []), this.subItemPrefix(box, box.bullet) + text];
    return insertAfter(this.outline.lines[box.end - 1], lines, this.eol);
  }

  /**
   * Returns the edits that add a task in the style of its neighbour. The task goes after `task.after`, or else
   * after the last task outside any "Completed" section.
   */
  add(task: NewTask, withId: boolean): TextEdit[] {
    const { items, outline } = this;
    const outermost = items.filter(({ box }) => !box.parent);
    const { box } =
      items.find((item) => item.task.id === task.after?.id) ??
      outermost.findLast((item) => !isFinishedSection(item.box) && !item.task.needsPerson) ??
      (outermost.at(-1) as ChecklistItem);
    const id = task.id ?? (withId && !task.parent ? nextId(items.map((item) => item.task.id)) : undefined);
    const label = id === undefined ? '' : /^\d+$/.test(id) ? `${id}. ` : `${id} `;
    const list = items
      .map((item) => item.box)
      .filter((one) => one.parent === box.parent && one.lead === box.lead);
    // Some authors give every item of an ordered list the same number.
    const counts = list.length === 1 || new Set(list.map(numberOf)).size > 1;
    const next = (one: Checkbox): string => one.bullet.replace(/\d+/, String(numberOf(one) + Number(counts)));
    const renumbered = list
      .slice(list.indexOf(box) + 1)
      .filter((one, index) => counts && numberOf(one) === numberOf(box) + index + 1)
      .map((one) => ({ ...cut(one.line.offset, one.bullet.length), text: next(one) }));
    const spaced =
      this.bodyOf(box).some(({ kind }) => kind === 'blank') ||
      list.some(
        (one, index) =>
          list[index + 1]?.line.index === one.end + 1 && (one === box || list[index + 1] === box),
      );
    const lines = [
      ...(spaced ? [''] : []),
      `${next(box)}[ ] ${label}${task.title}`,
      ...detailLines(task).map((line) => this.subItemPrefix(box, next(box)) + line),
    ];
    return [insertAfter(outline.lines[box.end - 1], lines, this.eol), ...renumbered];
  }

  private bodyOf({ line, end }: Checkbox): MarkdownLine[] {
    return this.outline.lines.slice(line.index + 1, end);
  }

  /** The indentation and marker for a line under `bullet`, as `box` or an item like it has them. */
  private subItemPrefix(box: Checkbox, bullet: string): string {
    const alike = [box, ...this.items.map((item) => item.box)].filter(
      (one) => one.bullet.length === bullet.length,
    );
    const sample = alike
      .map((one) => this.bodyOf(one).find(({ kind, text }) => kind === 'text' && BULLET.test(text)))
      .find(Boolean);
    const usual = `${bullet.replace(/\S/g, ' ') || '  '}${usualMarker([box.line], usualMarker(this.outline.lines))} `;
    return /^\s+[-*+] +/.exec(sample?.text ?? '')?.[0] ?? usual;
  }

  /** The lines that continue the first line of an item. */
  private continuation(box: Checkbox): MarkdownLine[] {
    const body = this.bodyOf(box);
    const end = body.findIndex(({ kind, text }) => kind !== 'text' || BULLET.test(text));
    return end === -1 ? body : body.slice(0, end);
  }

  /** Prettier indents an item's wrapped lines past `[ ]` and `[x]`, but not past another mark such as `[!]`. */
  private reindent(box: Checkbox, mark: string): TextEdit[] {
    if (isStandardMark(mark) === isStandardMark(box.inside)) return [];
    const indentedBy = (one: Checkbox, extra: number): MarkdownLine[] =>
      this.continuation(one).filter(({ text }) => /^ */.exec(text)?.[0].length === one.bullet.length + extra);
    if (!isStandardMark(mark)) return indentedBy(box, BOX_WIDTH).map(({ offset }) => cut(offset, BOX_WIDTH));
    const wrapsByHand = this.items.some(
      ({ box: one }) => isStandardMark(one.inside) && indentedBy(one, 0).length > 0,
    );
    return wrapsByHand
      ? []
      : indentedBy(box, 0).map(({ offset }) => ({ ...cut(offset, 0), text: ' '.repeat(BOX_WIDTH) }));
  }
}
