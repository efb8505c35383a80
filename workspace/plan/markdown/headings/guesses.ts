import { basename } from 'node:path';
import { errorAt, type Problem, warningAt } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { readPhaseName } from '../phases/names.ts';
import type { Reading, Structures } from '../reading.ts';
import { headingPath, stripDecoration, titleOf } from '../syntax/outline.ts';
import { beginsWithWork } from '../syntax/section-kinds.ts';
import type { LabelledHeading } from './candidates.ts';

const DESCRIBES_USE =
  /(?:flows?|journeys?|walk-?through|how it works|how to use|usage|quick ?start|getting started|tutorial|scenarios?)\W*$/i;
const DESCRIBES_DESIGN = /^how\b|\b(?:design|architecture|algorithm|pipeline|lifecycle|guide|explained)\b/i;
const LISTS_TESTS = /\btest(?:ing)? (?:plan|cases|scenarios|specification)|测试用例|テストケース/i;
const NAMES_PLAN =
  /\b(?:plan[os]?|tasks|to-?do|roadmap|backlog|fixes|bugs|work items|implementa\p{L}+)\b|^(?:next )?(?:steps|[ée]tap[ae]s|pass?os|schritte)$|计划|任务|計画|タスク|계획|план|задачи/iu;

/**
 * Headings such as "Step 1" may number the work to do, or explain how something works. Reports them unless
 * something else in the file shows that they are work.
 */
export function doubtsAbout(
  guessed: readonly LabelledHeading[],
  { outline, headings }: Structures,
  { plan, inTask }: Reading,
  fileName: string,
): Problem[] {
  const first = guessed[0]?.heading;
  if (!first || guessed.some(headings.hasStatus)) return [];

  const title = titleOf(outline);
  const above = headingPath(first.parent).map(({ text }) => stripDecoration(text.slice(0, 200)));
  const namesPlan = (text: string): boolean =>
    (NAMES_PLAN.test(text) && !LISTS_TESTS.test(text)) || readPhaseName(text) !== undefined;
  if (first.parent !== title && namesPlan(above.at(-1)?.replace(/^[\d.]+ /, '') ?? '')) return [];

  const areInstructions =
    plan.tasks.filter(({ title }) => beginsWithWork(title)).length * 2 >= guessed.length;
  const before = outline.headings[outline.headings.indexOf(first) - 1];
  const advice = 'if they are work to do, begin them like "Task 1:"';
  if (!areInstructions && before && before !== title && DESCRIBES_USE.test(before.text.slice(-100))) {
    const message = `this heading and those like it could be tasks, or the parts of "${oneLine(before.text, 40)}"; ${advice}`;
    return [errorAt(first.line.index + 1, message)];
  }
  const hasIds = headings.prefixed.some(({ heading }) => heading === first);
  const describes = (text: string): boolean =>
    [DESCRIBES_DESIGN, DESCRIBES_USE, LISTS_TESTS].some((pattern) => pattern.test(text));
  const isPlan = (first.parent ? above : [basename(fileName).replace(/_/g, ' ')]).some(namesPlan);
  const areWork = isPlan
    ? areInstructions || hasIds || inTask.size * 2 >= outline.lines.length
    : (areInstructions || hasIds) && !above.some(describes);
  const message = `this heading and those like it will run as tasks only because they are numbered; ${advice}`;
  return areWork ? [] : [warningAt(first.line.index + 1, message)];
}
