import { errorAt, type Problem, warningAt } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import type { Reading, Structures } from '../reading.ts';
import { stripDecoration, titleOf } from '../syntax/outline.ts';
import { sectionKind, sectionKinds } from '../syntax/section-kinds.ts';
import type { LabelledHeading } from './candidates.ts';

const BEGINS_WITH_WORK =
  /^(?:add|build|change|clean|configure|convert|create|define|delete|deploy|document|extend|extract|fix|implement|initiali[sz]e|install|integrate|make|migrate|move|refactor|remove|rename|replace|rewrite|scaffold|set ?up|test|update|upgrade|wire|write)\b/i;
const DESCRIBES_USE =
  /(?:flows?|journeys?|walk-?through|how it works|how to use|usage|quick ?start|getting started|tutorial|scenarios?)\W*$/i;
const NAMES_PLAN = /\b(?:plan|tasks|to-?do|roadmap|backlog)|计划|計画|계획|план/i;

/**
 * Headings such as "Step 1" may number the work to do, or what a user does with the product. Reports them
 * unless something else in the file shows that they are work.
 */
export function doubtsAbout(
  guessed: readonly LabelledHeading[],
  { outline, headings }: Structures,
  { plan, inTask }: Reading,
): Problem[] {
  const first = guessed[0]?.heading;
  const hasIds = headings.prefixed.some(({ heading }) => heading === first);
  if (
    !first ||
    hasIds ||
    guessed.some(headings.hasStatus) ||
    sectionKinds(outline).get(first.parent) === 'work'
  )
    return [];
  if (
    plan.tasks.filter(({ title }) => BEGINS_WITH_WORK.test(stripDecoration(title))).length * 2 >=
    guessed.length
  )
    return [];

  const title = titleOf(outline);
  const before = outline.headings[outline.headings.indexOf(first) - 1];
  const advice = 'if they are work to do, begin them like "Task 1:"';
  if (before && before !== title && DESCRIBES_USE.test(before.text.slice(-100))) {
    const message = `this heading and those like it could be tasks, or the parts of "${oneLine(before.text, 40)}"; ${advice}`;
    return [errorAt(first.line.index + 1, message)];
  }
  const isPlan =
    !title || title === first || NAMES_PLAN.test(title.text) || sectionKind(title.text) === 'work';
  if (isPlan && inTask.size * 2 >= outline.lines.length) return [];
  const message = `this heading and those like it will run as tasks only because they are numbered; ${advice}`;
  return [warningAt(first.line.index + 1, message)];
}
