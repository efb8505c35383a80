import { groupBy } from '../../../../domain/collections.ts';
import { isSettled, type Problem, type Task } from '../../../../domain/plan/task.ts';
import { phaseKey, readPhaseName } from '../phases/names.ts';
import { type Reading, type Structures, warnOnce } from '../reading.ts';
import { prefixOf } from '../syntax/labels.ts';
import { type Heading, headingPath, type MarkdownLine } from '../syntax/outline.ts';
import { sectionKinds } from '../syntax/section-kinds.ts';
import { plainItems } from './items.ts';

/** Items that are not tasks are reported if there is at least one of them for this many open tasks. */
const TASKS_PER_ITEM = 4;

/** Compares where the file says that its work is with where the tasks were found, and reports the work that gave no task. */
export function compareSections(found: Structures, reading: Reading, because: string): Problem[] {
  const { outline, headings } = found;
  const { plan, source, inTask } = reading;
  const kinds = sectionKinds(outline);
  const linesOf = (tasks: readonly Task[]): MarkdownLine[] =>
    tasks.flatMap(({ line }) => outline.lines[line - 1] ?? []);
  const all = linesOf(plan.tasks);
  const open = linesOf(plan.tasks.filter((task) => !isSettled(task)));
  const withTasks = sectionsOf(all);
  const withOpenTasks = sectionsOf(open);
  const hasNoTask = (heading: Heading): boolean => !withTasks.has(heading) && !inTask.has(heading.line);
  const isEmpty = (heading: Heading): boolean => kinds.get(heading) === 'work' && hasNoTask(heading);

  const phases = outline.headings.filter(({ text }) => readPhaseName(text));
  const filled = new Set(phases.flatMap((phase) => (withTasks.has(phase) ? phaseKey(phase.text) : [])));
  // A phase whose tasks are under another heading of the same name is only summed up here, as is "Wave 1 (tasks 1-3)".
  const isSummary = ({ text }: Heading): boolean =>
    filled.has(phaseKey(text)) || (source === 'headings' && /\(tasks? \d/i.test(text));
  const summaries = new Set(phases.filter((phase) => isEmpty(phase) && isSummary(phase)));
  const gaps = new Set(
    numberedSeries(found, phases)
      .flatMap((series) => {
        const share = series.filter((heading) => withTasks.has(heading)).length / series.length;
        // Where most of "1.1", "1.2" and so on have tasks, the others are work too, whatever they are called.
        const isPart = (heading: Heading): boolean =>
          share > 0.5 && /^\W*\d+\.\d/.test(heading.text) && !kinds.get(heading) && hasNoTask(heading);
        return share > 0 ? series.filter((heading) => isEmpty(heading) || isPart(heading)) : [];
      })
      .filter((heading) => !summaries.has(heading)),
  );

  const { amongBoxes, inWork } = plainItems(found, reading, kinds);
  const withItems = sectionsOf(inWork);
  // Next to phases written as prose, what was taken may be only notes or a list of things to test.
  const isSure =
    filled.size > 0 || (source === 'headings' && headings.tasks.length + headings.stories.length > 0);
  const inProse = isSure ? [] : phases.filter((phase) => isEmpty(phase) && !withItems.has(phase));
  const left = [...inWork, ...inProse.map(({ line }) => line)]
    .filter(({ heading }) => !heading || !withTasks.has(heading) || withOpenTasks.has(heading))
    .filter(({ heading }) => !headingPath(heading).some((one) => summaries.has(one) || gaps.has(one)));

  return [
    ...warnOnce(
      [...gaps].map(({ line }) => line),
      `nothing in this section will run, ${because} and the section has none`,
    ),
    ...warnOnce(amongBoxes, 'this item is not a task, because it does not begin with "- [ ]"'),
    ...warnOnce(
      left.length > 1 && (inProse.length > 1 || left.length * TASKS_PER_ITEM >= open.length) ? left : [],
      `this looks like work but will not run, ${because}`,
    ),
  ];
}

/** Every heading above these lines. */
function sectionsOf(lines: readonly MarkdownLine[]): Set<Heading> {
  return new Set(lines.flatMap(({ heading }) => headingPath(heading)));
}

/** The groups of headings that are numbered alike, such as "Phase 1" and "Phase 2", or "1.1" and "2.1". */
function numberedSeries({ headings }: Structures, phases: readonly Heading[]): Heading[][] {
  const numbered = [
    ...phases.map((heading) => ({
      heading,
      series: `${readPhaseName(heading.text)?.word} in ${heading.parent?.line.index}`,
    })),
    ...[...headings.prefixed, ...headings.numbered]
      .filter(({ heading }) => !readPhaseName(heading.text))
      .map(({ heading, label }) => ({ heading, series: `${prefixOf(label)} at ${heading.level}` })),
  ];
  return [...groupBy(numbered, ({ series }) => series).values()].map((all) =>
    all.map(({ heading }) => heading),
  );
}
