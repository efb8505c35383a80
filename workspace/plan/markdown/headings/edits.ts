import type { PlanStatus } from '../../../../domain/plan/task.ts';
import { chooseStatusWord } from '../../fields/status-words.ts';
import type { NewTask } from '../../format.ts';
import { nextId } from '../../identity.ts';
import type { TextEdit } from '../../text-edits.ts';
import { setCheckbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import { prefixOf } from '../syntax/labels.ts';
import type { MarkdownLine } from '../syntax/outline.ts';
import { detailLines, insertAfter, usualMarker } from '../syntax/writing.ts';
import { LEADING_WORDS } from './candidates.ts';
import { readHeading, type TaskSection } from './sections.ts';

/** Where a plan of task headings stores its statuses. */
export type StatusStorage = 'status line' | 'boxes' | 'log';

/** The conventions of an existing plan, which edits follow. */
export interface PlanStyle {
  storage: StatusStorage;
  eol: string;
  tick: string;
  /** The marker of list items. */
  marker: string;
  /** The status words in use. */
  words: string[];
}

/** Matches status marks that appear before the end of a heading. */
const OTHER_MARKS = new RegExp(String.raw`[✅✔✓]\ufe0f?\s*|(?<=^\W*)\[(?:${LEADING_WORDS})\]\s*|~~`, 'giu');
const RALPHIE_WORDS = { todo: 'pending', done: 'passed', blocked: 'blocked' };

/** Returns the edits that record a status in a section's status line, checkboxes and heading. */
export function sectionEdits(section: TaskSection, status: PlanStatus, style: PlanStyle): TextEdit[] {
  const { stated, heading, steps, marked } = section;
  const edits: TextEdit[] = [];
  if (style.storage === 'status line') {
    const word = chooseStatusWord(status, style.words, /^t-?\d/i.test(section.label) ? RALPHIE_WORDS : {});
    const line = `${usualMarker(section.body, style.marker)} Status: ${word}`;
    if (!stated) edits.push(insertAfter(headingEnd(section), [...gapAfterHeading(section), line], style.eol));
    else edits.push({ start: stated.offset, end: stated.offset + stated.word.length, text: word });
  }
  if (status === 'done')
    edits.push(
      ...steps.filter((box) => statusOfCheckbox(box) !== 'done').map((box) => setCheckbox(box, style.tick)),
    );
  if (status === 'todo' && section.task.status === 'done')
    edits.push(
      ...(steps.length > 0 || stated?.plain ? steps : section.boxes).map((box) => setCheckbox(box, ' ')),
    );

  const boxInHeading = /(?<=^[^\p{L}[]*)\[[ x]\]/iu.exec(heading.line.text);
  const shownElsewhere =
    style.storage === 'status line' ||
    status === 'todo' ||
    (status === 'done' && (steps.length > 0 || boxInHeading));
  if (boxInHeading) {
    const start = heading.line.offset + boxInHeading.index + 1;
    edits.push({ start, end: start + 1, text: status === 'done' ? style.tick : ' ' });
  }
  if (marked === status || (!marked && shownElsewhere)) return edits;
  const text = heading.line.text.replace(/\s+#+\s*$/, '').trimEnd();
  const start = heading.line.offset + readHeading(text).rest.length;
  const cleared = [...text.slice(0, start - heading.line.offset).matchAll(OTHER_MARKS)].map(
    (match): TextEdit => {
      const at = heading.line.offset + match.index;
      return { start: at, end: at + match[0].length, text: '' };
    },
  );
  return [
    ...edits,
    ...cleared,
    {
      start,
      end: heading.line.offset + text.length,
      text: shownElsewhere ? '' : ` [${status.toUpperCase()}]`,
    },
  ];
}

/** The heading's last line, which is its underline if it has one. */
function headingEnd({ heading, body: [first] }: TaskSection): MarkdownLine {
  return first?.kind === 'heading' && first.heading === heading ? first : heading.line;
}

/** A blank line, unless the section's text begins directly under its heading. */
function gapAfterHeading(section: TaskSection): string[] {
  const first = section.body.find(({ index }) => index > headingEnd(section).index);
  return first && first.kind !== 'blank' ? [] : [''];
}

export function lastContent({ body, heading }: TaskSection): MarkdownLine {
  return body.findLast(({ kind }) => kind !== 'blank' && kind !== 'rule') ?? heading.line;
}

/** Returns the edit that adds a task section in the style of the existing sections. */
export function newSectionEdit(
  sections: readonly TaskSection[],
  task: NewTask,
  { storage, eol, words, marker }: PlanStyle,
): TextEdit {
  const preceding = sections.find((section) => section.task.id === task.after?.id);
  const last =
    preceding ??
    sections.findLast((section) => !section.task.needsPerson) ??
    (sections.at(-1) as TaskSection);
  const level =
    preceding?.heading.level ?? sections.reduce((least, { heading }) => Math.min(least, heading.level), 6);
  const series = sections.filter(({ label }) => prefixOf(label) === prefixOf(last.label));
  const id =
    task.id ??
    nextId(series.map(({ label }) => label.replace(/^.*?(?=\d[\d.-]*[a-z]?$)/i, '').replace('-', '.'))) ??
    '1';
  // A heading writes the id "STEP-2" as "Step 2", and the id "2" as "Task 2".
  const lead = last.label.replace(/\d[\d.-]*[a-z]?$/i, '');
  const isSameSeries = /^\d/.test(id) || (lead.endsWith(' ') && prefixOf(id) === prefixOf(last.label));
  const label = isSameSeries ? lead + id.replace(/^\D+/, '') : id;
  const separator = sections[0]?.body.findLast(({ kind }) => kind !== 'blank');
  const word = chooseStatusWord('todo', words, RALPHIE_WORDS);
  const statusLine = last.stated?.plain
    ? last.stated.line.text
        .slice(0, last.stated.offset - last.stated.line.offset)
        .replace(/[^\p{ASCII}]+\s*/gu, '')
        .replace(/\s[*_`[]+$/, ' ') + word
    : `${marker} Status: ${word}`;
  return insertAfter(
    lastContent(last),
    [
      ...(separator?.kind === 'rule' ? ['', separator.text] : []),
      '',
      `${'#'.repeat(level)} ${label}: ${task.title}`,
      ...(storage === 'status line'
        ? [...gapAfterHeading(last), statusLine]
        : storage === 'boxes'
          ? ['', `${marker} [ ] ${task.title}`]
          : []),
      ...detailLines(task).flatMap((line) => ['', line]),
    ],
    eol,
  );
}
