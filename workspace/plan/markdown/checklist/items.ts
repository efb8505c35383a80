import { NORMAL_PRIORITY, newTask, type Task } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { parsePriority } from '../../fields/priority-and-size.ts';
import { statusFields } from '../../fields/status-words.ts';
import { type Checkbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import { checkLines, detailsOf, findFields, referenceKey, referencesIn } from '../syntax/fields.ts';
import { headingPath, type Outline, stripDecoration, toPromptText } from '../syntax/outline.ts';
import { sectionKind, sectionKinds } from '../syntax/section-kinds.ts';
import { findInlineCheck } from './inline-check.ts';
import { SERIES_LABEL, seriesLabels } from './series-labels.ts';

/**
 * Matches an id at the start of an item (`T001`, `US-12`, `P1.1`, `2.` or `2.1`), optionally in bold or
 * brackets. "3 new verbs" has no id.
 */
const LABEL =
  /^([*_]{0,2})\[?((?:T|task ?)\d+[a-z]?(?:\.\d+)*|[A-Z]{1,6}-\d+(?:\.\d+)*|[A-Z]?\d+(?:\.\d+)+|\d+(?=[.):]))\]?[.):]?([*_]{0,2})[.:]?(?:\s+(?:[—–:-]\s+)?|$)/i;
const TAGS = /^(?:\[(?:P|US\d+)\]\s*)+/i;
export const STRUCK = /^~~(.+)~~(.*)$/;
/** Matches a remark such as "(after T3)". It may also be about something else, as "(after 30s)" is. */
const ORDER_REMARK = /\((?:after|blocked by|requires|needs):? ([^)]*)\)/i;
/** Names of standards that only look like ids. */
const NOT_AN_ID = /^(?:utf|sha|iso|rfc|aes|gpt|es|http|cve)-/i;

export interface ChecklistItem {
  box: Checkbox;
  task: Task;
  /** The nested checkboxes that are steps or criteria of this task. */
  steps: Checkbox[];
  /** All the items that repeat this task, including this item. */
  duplicates: ChecklistItem[];
  /** The item's label in a series such as `S1`, `S2`. It is not the id, because stored runs have the derived id. */
  alias?: string;
}

export const labelOf = (box: Checkbox): string => {
  const label = LABEL.exec(box.text.replace(/^~~/, ''))?.[2] ?? '';
  return NOT_AN_ID.test(label) ? '' : label.replace(/^t(?=\d)/, 'T');
};
export const isFinishedSection = (box: Checkbox): boolean =>
  headingPath(box.line.heading).some(({ text }) =>
    /^(?:completed?|done|finished)\b/i.test(stripDecoration(text)),
  );

/** Groups checkboxes into tasks and their steps. */
export function findItems(outline: Outline, boxes: readonly Checkbox[]): ChecklistItem[] {
  const owners = new Map<Checkbox, ChecklistItem>();
  const items: ChecklistItem[] = [];
  const kinds = sectionKinds(outline);
  const isCondition = ({ line, lead }: Checkbox): boolean =>
    ((lead?.kind === 'text' ? sectionKind(lead.text) : undefined) ?? kinds.get(line.heading)) ===
    'conditions';
  for (const box of boxes) {
    const owner = box.parent && owners.get(box.parent);
    const label = labelOf(box);
    // An indented checkbox is a step, unless it has a task id (`T001`) or a subtask id of the task above it.
    const numbered = /^T\d{3}/.test(label);
    if (owner && !numbered && !label.startsWith(`${labelOf(owner.box)}.`)) {
      owner.steps.push(box);
      owners.set(box, owner);
    } else if (numbered || !(box.criterion || (label === '' && isCondition(box)))) {
      const item: ChecklistItem = { box, task: readBox(box, label), steps: [], duplicates: [] };
      item.duplicates.push(item);
      items.push(item);
      owners.set(box, item);
    }
  }
  const aliases = seriesLabels(items.flatMap(({ box, task }) => (task.id === '' ? box : [])));
  const keys = new Set(items.map(({ box, task }) => referenceKey(aliases.get(box) ?? task.id)));
  for (const [index, item] of items.entries()) {
    const { box, task } = item;
    const body = outline.lines.slice(
      box.line.index + 1,
      Math.min(box.end, items[index + 1]?.box.line.index ?? box.end),
    );
    const text = task.description || task.title;
    const inline = findInlineCheck(text, box.line, body[0]);
    const lines = inline ? [inline.line, ...body] : body;
    const fields = findFields(lines);
    const { dependsOn, priority, ...details } = detailsOf(fields, lines);
    item.alias = aliases.get(box);
    const words = inline?.before || task.title;
    const shortTitle = oneLine(item.alias ? words.replace(SERIES_LABEL, '') : words, 300);
    if (shortTitle !== task.title) task.shortTitle = shortTitle;
    if (item.alias) task.dependsOn.push(...inlineDependencies(text));
    const checks = checkLines(fields);
    Object.assign(task, details, priority === NORMAL_PRIORITY ? {} : { priority });
    const remarked = referencesIn(ORDER_REMARK.exec(box.text)?.[1] ?? '').filter((id) =>
      keys.has(referenceKey(id)),
    );
    task.dependsOn.push(...dependsOn, ...remarked);
    task.description = [task.description, toPromptText(body.filter((line) => !checks.includes(line)))]
      .filter(Boolean)
      .join('\n');
  }
  return items;
}

const inlineDependencies = (text: string): string[] =>
  referencesIn(/\bdepends on:? ([^)]*)/i.exec(text)?.[1] ?? '');

function readBox(box: Checkbox, label: string): Task {
  const struck = STRUCK.exec(box.text);
  const text = struck?.[1] ?? box.text;
  const [whole = '', opening = '', , closing = ''] = (label && LABEL.exec(text)) || [];
  const words = (closing ? '' : opening) + text.slice(whole.length);
  const full =
    words
      .replace(TAGS, '')
      .replace(/<!--.*?-->/g, '')
      .replace(/\*\*(.+?)\*\*/g, '$1')
      .trim() || label;
  const title = oneLine(full, 300);
  const meaning = statusOfCheckbox(box);
  const excluded = meaning !== 'done' && (struck !== null || box.star !== '');
  const headings = headingPath(box.line.heading).map((heading) => heading.text);
  const priorityHeading = headings.findLast((heading) =>
    /^\w+[ -]priority\b/i.test(stripDecoration(heading)),
  );
  return newTask({
    id: label,
    title,
    line: box.line.index + 1,
    ...statusFields(excluded ? 'skipped' : meaning),
    optional: box.star !== '',
    parallel: /\[P\]/i.test(TAGS.exec(words)?.[0] ?? ''),
    priority: parsePriority(stripDecoration(priorityHeading ?? '')) ?? NORMAL_PRIORITY,
    section: [...headings, ...(box.lead?.kind === 'text' ? [oneLine(box.lead.text, 120)] : [])].join(' › '),
    dependsOn: label ? inlineDependencies(text) : [],
    description: full.length > title.length + 20 || title.endsWith('…') ? full : '',
  });
}
