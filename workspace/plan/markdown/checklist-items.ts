import { NORMAL_PRIORITY, newTask, type Task } from '../../../domain/plan/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { priorityOf } from '../scales.ts';
import { statusFields } from '../status-words.ts';
import { type Box, meaningOfBox } from './boxes.ts';
import { checkLines, detailsOf, findFields, referencesIn } from './fields.ts';
import { bareWords, type Outline, prose, trail } from './outline.ts';

/**
 * Matches an id at the start of an item (`T001`, `US-12`, `P1.1`, `2.` or `2.1`), optionally in bold or
 * brackets. "3 new verbs" has no id.
 */
const LABEL =
  /^([*_]{0,2})\[?((?:T|task ?)\d+[a-z]?(?:\.\d+)*|[A-Z]{1,6}-\d+(?:\.\d+)*|[A-Z]?\d+(?:\.\d+)+|\d+(?=[.):]))\]?[.):]?([*_]{0,2})[.:]?(?:\s+(?:[—–:-]\s+)?|$)/i;
const TAGS = /^(?:\[(?:P|US\d+)\]\s*)+/i;
export const STRUCK = /^~~(.+)~~(.*)$/;
/** Names of standards that only look like ids. */
const NOT_AN_ID = /^(?:utf|sha|iso|rfc|aes|gpt|es|http|cve)-/i;

export interface Item {
  box: Box;
  task: Task;
  /** The nested checkboxes that are steps or criteria of this task. */
  steps: Box[];
  /** All the items that repeat this task, including this item. */
  twins: Item[];
}

const labelOf = (box: Box): string => {
  const label = LABEL.exec(box.text.replace(/^~~/, ''))?.[2] ?? '';
  return NOT_AN_ID.test(label) ? '' : label.replace(/^t(?=\d)/, 'T');
};
export const isFinishedSection = (box: Box): boolean =>
  trail(box.line.heading).some(({ text }) => /^(?:completed?|done|finished)\b/i.test(bareWords(text)));

/** Groups checkboxes into tasks and their steps. */
export function findItems(outline: Outline, boxes: readonly Box[]): Item[] {
  const owners = new Map<Box, Item>();
  const items: Item[] = [];
  for (const box of boxes) {
    const owner = box.parent && owners.get(box.parent);
    const label = labelOf(box);
    // An indented checkbox is a step, unless it has a task id (`T001`) or a subtask id of the task above it.
    const numbered = /^T\d{3}/.test(label);
    if (owner && !numbered && !label.startsWith(`${labelOf(owner.box)}.`)) {
      owner.steps.push(box);
      owners.set(box, owner);
    } else if (!box.criterion || numbered) {
      const item: Item = { box, task: readBox(box, label), steps: [], twins: [] };
      item.twins.push(item);
      items.push(item);
      owners.set(box, item);
    }
  }
  for (const [index, { box, task }] of items.entries()) {
    const body = outline.lines.slice(
      box.line.index + 1,
      Math.min(box.end, items[index + 1]?.box.line.index ?? box.end),
    );
    const fields = findFields(body);
    const { dependsOn, priority, ...details } = detailsOf(fields, body);
    const checks = checkLines(fields);
    Object.assign(task, details, priority === NORMAL_PRIORITY ? {} : { priority });
    task.dependsOn.push(...dependsOn);
    task.description = [task.description, prose(body.filter((line) => !checks.includes(line)))]
      .filter(Boolean)
      .join('\n');
  }
  return items;
}

function readBox(box: Box, label: string): Task {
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
  const meaning = meaningOfBox(box);
  const left = meaning !== 'done' && (struck !== null || box.star !== '');
  const headings = trail(box.line.heading).map((heading) => heading.text);
  const ranked = headings.findLast((heading) => /^\w+[ -]priority\b/i.test(bareWords(heading)));
  return newTask({
    id: label,
    title,
    line: box.line.index + 1,
    ...statusFields(left ? 'skipped' : meaning),
    optional: box.star !== '',
    parallel: /\[P\]/i.test(TAGS.exec(words)?.[0] ?? ''),
    priority: priorityOf(bareWords(ranked ?? '')) ?? NORMAL_PRIORITY,
    section: [...headings, ...(box.lead?.kind === 'text' ? [oneLine(box.lead.text, 120)] : [])].join(' › '),
    dependsOn: label ? referencesIn(/\bdepends on:? ([^)]*)/i.exec(text)?.[1] ?? '') : [],
    description: full.length > title.length + 20 || title.endsWith('…') ? full : '',
  });
}
