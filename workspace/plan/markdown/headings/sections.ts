import { groupBy } from '../../../../domain/collections.ts';
import { errorAt, newTask, type Problem, type Task, warningAt } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { isUndecidedStatus, UNDECIDED_STATUS } from '../../fields/people.ts';
import { parseStatusWord, STATUS_HELP, type StatedStatus, statusFields } from '../../fields/status-words.ts';
import { assignTitleIds } from '../../identity.ts';
import { type Checkbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import { checkLines, detailsOf, type FieldLine, findFields } from '../syntax/fields.ts';
import { idOfLabel } from '../syntax/labels.ts';
import {
  type Heading,
  headingPath,
  type MarkdownLine,
  type Outline,
  toPromptText,
} from '../syntax/outline.ts';
import { type LabelledHeading, LEADING_WORDS } from './candidates.ts';

/** A task that is a heading and the text under it. */
export interface TaskSection {
  heading: Heading;
  /** The task's label in the heading: `T001`, `Task 3`, `US-002`. */
  label: string;
  task: Task;
  body: MarkdownLine[];
  /** All of the section's checkboxes, and the subset that are steps rather than criteria. */
  boxes: Checkbox[];
  steps: Checkbox[];
  /** The section's `Status:` line, with the position of the status word. */
  stated:
    | { line: MarkdownLine; word: string; offset: number; meaning: StatedStatus; plain: boolean }
    | undefined;
  /** The status shown in the heading itself, such as "[DONE]". */
  marked: StatedStatus | undefined;
}

const LEADING_MARK = new RegExp(String.raw`^\W*\[(${LEADING_WORDS})\]`, 'i');

const HEADING_MARK =
  /\s*(?:[—–-]\s+)?(?:[*_]*[[(（【](\p{L}+(?:[ _-]\p{L}+)?)[\])）】][*_]*|(?<=[—–-]\s)(\p{Lu}+)|(✅|✔️?|✓)(?:\s*(?:done|completed?))?)\s*$/iu;

/** Splits a heading into the status that it shows and the remaining text. */
export function readHeading(text: string): { marked: StatedStatus | undefined; rest: string } {
  const match = HEADING_MARK.exec(text.slice(-60));
  // A word after a dash may be part of the title, so it counts as a status only if it is upper case, "done"
  // or "completed".
  const isStatusWord =
    match?.[2] === match?.[2]?.toUpperCase() || /^(?:done|completed)$/i.test(match?.[2] ?? '');
  const trailing = match && isStatusWord && (match[3] ? 'done' : parseStatusWord(match[1] ?? match[2] ?? ''));
  const leading = /^\W*\[x\]|^[^:]*:?\s*[✅✔✓]/iu.test(text)
    ? 'done'
    : /^~~.*~~$/.test(text)
      ? 'skipped'
      : parseStatusWord(LEADING_MARK.exec(text)?.[1] ?? '');
  return { marked: trailing || leading, rest: trailing ? text.slice(0, -match[0].length) : text };
}

/** Reads the task under each of these headings. */
export function findSections(
  outline: Outline,
  boxes: readonly Checkbox[],
  found: readonly LabelledHeading[],
): { sections: TaskSection[]; problems: Problem[] } {
  const boxAt = new Map(boxes.map((box) => [box.line, box]));
  const problems: Problem[] = [];
  const sections = found.map(({ heading, label, pattern }, index): TaskSection => {
    const { marked, rest } = readHeading(heading.text);
    const [, , words = ''] = pattern.exec(rest.slice(0, 500)) ?? [];
    const body = outline.lines.slice(
      heading.line.index + 1,
      Math.min(heading.end, found[index + 1]?.heading.line.index ?? heading.end),
    );
    const own = body.flatMap((line) => boxAt.get(line) ?? []);
    const fields = findFields(body);
    const statuses = fields.filter(({ name, line }) => name === 'status' && line.heading === heading);
    const stated = readStatusLine(statuses, problems);
    const checks = checkLines(fields);
    const task = newTask({
      id: idOfLabel(label),
      title: oneLine(words.replace(/^[—–:-]\s*|^[✅✔✓]\ufe0f?\s*|[*_~]+$/gu, ''), 300) || label,
      line: heading.line.index + 1,
      section: headingPath(heading.parent)
        .map(({ text }) => text)
        .join(' › '),
      description: toPromptText(
        body.filter(
          (line) => line !== stated?.line && !checks.includes(line) && !/^\s*[=-]{3,}\s*$/.test(line.text),
        ),
      ),
      blocker: /\((.+)\)/.exec(stated?.line.text ?? '')?.[1] ?? null,
      ...detailsOf(fields, body),
      ...(stated && isUndecidedStatus(stated.word) && UNDECIDED_STATUS),
      ...(/^\W*\[(?:human|manual|user)\]/i.test(heading.text) && { needsPerson: 'manual' }),
    });
    return {
      heading,
      label,
      task,
      body,
      boxes: own,
      steps: own.filter((box) => !box.criterion),
      stated,
      marked,
    };
  });
  replaceRepeatedIds(sections);
  return { sections, problems };
}

/**
 * When numbering restarts under each phase, the numbers are not unique, so those tasks get ids derived from
 * their titles.
 */
function replaceRepeatedIds(sections: readonly TaskSection[]): void {
  for (const group of groupBy(sections, ({ task }) => task.id).values()) {
    const places = new Set(group.map(({ heading }) => heading.parent));
    if (group.length > 1 && places.size === group.length) for (const { task } of group) task.id = '';
  }
  assignTitleIds(sections.map(({ task }) => task));
}

function readStatusLine(fields: readonly FieldLine[], problems: Problem[]): TaskSection['stated'] {
  const readings = fields.flatMap(({ line, value, offset, plain }) => {
    const [sign = ''] = /^(?:\[[ x]\]|[✅✔✓⬜]\ufe0f?)$/iu.exec(value) ?? [];
    if (sign)
      return {
        line,
        plain,
        word: sign,
        offset,
        meaning: /[ ⬜]/u.test(sign) ? ('todo' as const) : ('done' as const),
      };
    const [, lead = '', two = '', one = ''] = /^([^\p{L}]*)((\p{L}+)(?:[ _'-]\p{L}+)?)/u.exec(value) ?? [];
    const word = parseStatusWord(two) ? two : one;
    if (isUndecidedStatus(value)) {
      const phrase = /^[\p{L} ]*\p{L}/u.exec(value.slice(lead.length))?.[0] ?? word;
      return { line, word: phrase, offset: offset + lead.length, meaning: 'todo' as const, plain };
    }
    const meaning = parseStatusWord(word);
    return meaning ? { line, word, offset: offset + lead.length, meaning, plain } : [];
  });
  const first = readings.find(({ plain }) => plain) ?? readings[0];
  const [field] = fields;
  // A value such as "Status: 404" is probably not a task status, so it is not reported as an error.
  if (field && !first && /^[^\d]*\p{L}/u.test(field.value)) {
    const report = field.plain && field.line.kind === 'text' ? errorAt : warningAt;
    problems.push(
      report(field.line.index + 1, `the status is "${oneLine(field.value, 40)}"; ${STATUS_HELP}`),
    );
  }
  const other = readings.find(({ meaning, plain }) => plain && meaning !== first?.meaning);
  if (first && other && other.line.indent <= first.line.indent) {
    problems.push(
      errorAt(
        other.line.index + 1,
        `the status "${other.word}" contradicts "${first.word}" on line ${first.line.index + 1}`,
      ),
    );
  }
  return first;
}

/**
 * Sets a section's status from the progress log, else its status line, else its checkboxes. A "done" mark in
 * a heading is often stale, so it counts only when the section has no status line and no steps.
 */
export function resolveStatus(section: TaskSection, logged: StatedStatus | undefined): Problem[] {
  const { task, stated, marked, steps, boxes } = section;
  const allMet =
    steps.length === 0 && boxes.length > 0 && boxes.every((box) => statusOfCheckbox(box) === 'done');
  const ticked = steps.filter((box) => statusOfCheckbox(box) === 'done').length;
  const byBoxes = allMet ? 'done' : ticked === 0 ? 'todo' : ticked === steps.length ? 'done' : 'started';
  const byMarks = (marked === 'done' && steps.length > 0 ? undefined : marked) ?? byBoxes;
  // Earlier versions read only a plain status line, and recorded progress in the boxes or the heading instead.
  const outdated =
    stated?.plain === false &&
    ['done', 'skipped', 'blocked'].includes(byMarks) &&
    ['todo', 'started'].includes(stated.meaning);
  const shown = stated && !outdated ? stated.meaning : byMarks;
  Object.assign(task, statusFields(logged === 'started' && shown === 'done' ? shown : (logged ?? shown)));

  if (marked !== 'done' || logged) return [];
  const contradiction = stated?.line ?? steps.find((box) => statusOfCheckbox(box) !== 'done')?.line;
  if (task.status !== 'done' && contradiction)
    return [
      warningAt(
        task.line,
        `this heading says done, but line ${contradiction.index + 1} does not, and that line takes precedence`,
      ),
    ];
  return [];
}
