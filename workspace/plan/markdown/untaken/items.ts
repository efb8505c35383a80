import type { Reading, Structures } from '../reading.ts';
import { BULLET, NO_WORK } from '../syntax/checkboxes.ts';
import { referenceKey } from '../syntax/fields.ts';
import type { MarkdownLine } from '../syntax/outline.ts';
import { type SectionKind, type SectionKinds, sectionKind } from '../syntax/section-kinds.ts';

const LABEL = /[:：]\W{0,3}$|^\*\*[^*]+\*\*$/;
const LEADING_ID = /^\W*(\p{L}{1,10}[ -]?\d+(?:\.\d+)*)/u;
const SHOWN_AS_DONE = /[✅✓✔]|~~|\b(?:DONE|COMPLETED?)\b|\((?:done|completed?)\)/u;

/** The outermost list items that belong to no task, although they stand among the tasks or in a section of work. */
export function plainItems(
  { outline, boxes }: Structures,
  { plan, inTask, source }: Reading,
  kinds: SectionKinds,
): { amongBoxes: MarkdownLine[]; inWork: MarkdownLine[] } {
  const boxLines = new Set(boxes.map(({ line }) => line));
  const taskBoxes = source === 'checkboxes' ? boxes.filter(({ line }) => inTask.has(line)) : [];
  const indentOfTaskEndingAt = new Map(taskBoxes.map(({ line, end }) => [end, line.indent]));
  const taskStarts = new Set(taskBoxes.map(({ line }) => line.index));
  const withTasks = new Set(taskBoxes.map(({ line }) => line.heading));
  const keys = new Set(plan.tasks.map(({ id }) => referenceKey(id)));
  const namesTask = (text: string): boolean => keys.has(referenceKey(LEADING_ID.exec(text)?.[1] ?? ''));
  const amongBoxes: MarkdownLine[] = [];
  const inWork: MarkdownLine[] = [];
  let label: SectionKind | undefined;
  let itemEnd = 0;
  for (const line of outline.lines) {
    if (line.kind === 'heading') label = undefined;
    if (line.kind !== 'text' || line.index < itemEnd) continue;
    const text = line.text.replace(BULLET, '').trim();
    if (!BULLET.test(line.text)) {
      const isShort = text.split(' ').length <= 6;
      label = LABEL.test(text) ? (isShort && sectionKind(text)) || 'background' : undefined;
      continue;
    }
    itemEnd = line.blockEnd ?? 0;
    if (inTask.has(line) || boxLines.has(line) || namesTask(text) || !describesWork(text)) continue;
    // An item with tasks under it only groups them.
    if (outline.lines.slice(line.index, itemEnd).some(({ index }) => taskStarts.has(index))) continue;
    const kind = kinds.get(line.heading);
    if (kind && kind !== 'work') continue;
    if (indentOfTaskEndingAt.get(line.index) === line.indent && taskStarts.has(itemEnd))
      amongBoxes.push(line);
    else if ((label ?? (withTasks.has(line.heading) ? 'work' : kind)) === 'work') inWork.push(line);
  }
  return { amongBoxes, inWork };
}

/** False for an item that is done, is empty, has a mark of its own, or is a field such as "Goal: speed". */
function describesWork(text: string): boolean {
  const field = /^[^:：]{1,30}(?=[:：])/.exec(text)?.[0];
  return (
    !SHOWN_AS_DONE.test(text) &&
    !NO_WORK.test(text) &&
    !/^(?:\[\w*.\]\s|[⬜🔲☐□]|TODO:)/u.test(text) &&
    !(field && sectionKind(field) === 'background')
  );
}
