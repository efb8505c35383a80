import type { Problem } from '../../../../domain/plan/task.ts';
import { byPrefix, type LabelledHeading } from '../headings/candidates.ts';
import { readHeading } from '../headings/sections.ts';
import { readPhaseName } from '../phases/names.ts';
import { type Reading, type Structures, warnOnce } from '../reading.ts';
import { referenceKey } from '../syntax/fields.ts';
import { idOfLabel, prefixOf } from '../syntax/labels.ts';
import { type Heading, headingPath, type MarkdownLine, stripDecoration, titleOf } from '../syntax/outline.ts';
import { sectionKind } from '../syntax/section-kinds.ts';

/** Matches "Task:", "Task B:", "Task One:" and "Final Task:". */
const UNNUMBERED_TASK =
  /^(?:(?:final|last|bonus|extra) )?task(?: [a-z]\d*| one| two| three| four| five)?(?: ?:| [—–-] )/i;

/** Reports headings that look like tasks, but gave no task. */
export function untakenHeadings(
  { outline, headings }: Structures,
  { plan, source, inTask }: Reading,
  because: string,
): Problem[] {
  const withTasks = new Set(plan.tasks.flatMap(({ line }) => headingPath(outline.lines[line - 1]?.heading)));
  const keys = new Set(plan.tasks.map(({ id }) => referenceKey(id)));
  const isOpen = (heading: Heading): boolean =>
    !inTask.has(heading.line) &&
    !headingPath(heading).some(
      ({ text }) => readHeading(text).marked === 'done' || sectionKind(text) === 'finished',
    );
  const isEmpty = ({ heading }: Pick<LabelledHeading, 'heading'>): boolean =>
    isOpen(heading) && !withTasks.has(heading);
  const lists = new Set(plan.tasks.map(({ line }) => outline.lines[line - 1]?.heading?.parent));
  const amongTasks = (one: LabelledHeading): boolean =>
    headings.hasStatus(one) || (source === 'headings' && lists.has(one.heading.parent));
  const isPhase = ({ heading }: LabelledHeading): boolean => readPhaseName(heading.text) !== undefined;
  const worded = headings.numbered.filter((one) => prefixOf(one.label) !== '' && !isPhase(one));
  const series = headings.numbered.filter(headings.hasStatus).length > headings.numbered.length / 2;
  const unnumberedTasks = outline.headings.flatMap((heading) =>
    UNNUMBERED_TASK.test(stripDecoration(heading.text)) ? { heading } : [],
  );
  const left = [
    ...headings.unlabelled.map((heading) => ({ heading })),
    ...unnumberedTasks,
    ...outline.headings.flatMap((heading) => (heading.text.includes('[ ]') ? { heading } : [])),
    ...headings.tasks.filter(
      ({ label }) => source === 'headings' || !keys.has(referenceKey(idOfLabel(label))),
    ),
    ...headings.prefixed.filter(({ label }) => !keys.has(referenceKey(label))),
    // A PRD's US-001 headings state the requirements that its tasks meet.
    ...headings.stories.filter((one) => /^story/i.test(one.label) || amongTasks(one)),
    ...headings.numbered.filter(
      (one) => !isPhase(one) && (prefixOf(one.label) ? amongTasks(one) : headings.hasStatus(one) && series),
    ),
  ].filter(isEmpty);

  // Checkboxes under "F1: Fix the parser" may be the steps of one task. Those with ids of their own are not.
  const unnumbered = source === 'checkboxes' && plan.format === 'checklist';
  const split = [
    ...unnumberedTasks,
    ...headings.prefixed,
    ...headings.stories,
    ...byPrefix(worded)
      .filter((series) => series.length > 1)
      .flat(),
  ].filter(({ heading }) => unnumbered && withTasks.has(heading) && heading.level > 1 && isOpen(heading));

  const isWholeFile =
    plan.tasks.length === 1 && plan.tasks[0]?.line === (titleOf(outline)?.line.index ?? -1) + 1;
  const inOnlyTask = isWholeFile
    ? byPrefix(headings.prefixed)
        .filter((all) => all.length > 1)
        .flat()
    : [];
  const linesOf = (some: readonly Pick<LabelledHeading, 'heading'>[]): MarkdownLine[] => [
    ...new Set(some.map(({ heading }) => heading.line)),
  ];
  return [
    ...warnOnce(linesOf(left), `this heading looks like a task but is not read as one, ${because}`),
    ...warnOnce(
      linesOf(inOnlyTask),
      'this heading is not a task, because the title makes the whole file one task; reword the title to split it',
    ),
    ...warnOnce(
      linesOf(split),
      'this heading is not read as a task, so each box under it is one; to make the boxes its steps, begin it with "Task 1:"',
    ),
  ];
}
