import { groupBy } from '../../../../domain/collections.ts';
import type { Problem, Task } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { parseStatusWord } from '../../fields/status-words.ts';
import { readPhaseName } from '../phases/names.ts';
import { FOR_LATER } from '../phases/stages.ts';
import { type Reading, type Structures, warnOnce } from '../reading.ts';
import {
  type Heading,
  headingPath,
  type MarkdownLine,
  type Outline,
  stripDecoration,
  titleOf,
} from '../syntax/outline.ts';
import { beginsWithWork, sectionKinds } from '../syntax/section-kinds.ts';

/** A task, with its line and the headings above it other than the title. */
interface PlacedTask {
  task: Task;
  line: MarkdownLine;
  path: Heading[];
}

/** Match remarks in a title or heading such as "(deferred)" and "— BLOCKED: no key". */
const PUT_OFF_REMARKS = [
  /[([](?:deferred|postponed|skipped|cancell?ed|obsolete|on hold|won.?t (?:do|fix)|out of scope|not (?:in|for|part of) (?:scope|(?:this|the current) \w+))(?:[)\]:,]| [—–-] | (?:to|until) )/i,
  /(?:^|[([]|[—–-] )(?:DEFERRED|POSTPONED|SKIPPED|CANCELL?ED|BLOCKED|ON HOLD)(?:$|[)\]:,]| [—–(-]| (?:to|until|on) )/,
];
/** Matches a heading such as "Deferred". */
const PUT_OFF_SECTION =
  /^[^\p{L}]*(?:deferred|postponed|parked|icebox|on hold|blocked|cancell?ed|dropped|won.?t (?:do|fix)|not planned)(?: (?:tasks|items|work))?(?:[*: ]*$| ?[(/—–] ?| (?:to|until|on) )/iu;
const FINISHED_SECTION =
  /^(?:completed|done|finished|resolved|implemented|shipped)(?: \w+)?\W*$|\b(?:fixes|changes) applied\W*$/i;
const ALTERNATIVE =
  /^[^\p{L}]*(?:option|alternative|approach|variante?|opci[oó]n|op[cç][aã]o|вариант|方案|案|옵션) ?([a-d1-4])(?![\p{L}\d.])/iu;
/** An id such as `T001` or `2.1`, which only a task has. */
const TASK_NUMBER = /^(?:T\d|\d+\.\d)/;
const WORD_TO_RUN = /NEXT|CURRENT|CRITICAL|URGENT|HIGH|MEDIUM|OPTIONAL/;
const STATEMENT = /\b(?:is|are|has|have|must|may|exists?|available|ready)\b|\w{3}ed\W*$/i;
const NOTE_FOR_PERSON =
  /\b(?:requires?|needs?|after) (?:a )?(?:manual|human) (?:verification|testing|action|review)|\b(?:must be|to be|are) (?:done|performed|run|verified|tested) (?:manually|by hand|by (?:the user|a human|a person))/i;

/** Reports the open tasks that will run, although the text around them suggests that they should not. */
export function doubtfulTasks({ outline }: Structures, { plan, source, inTask }: Reading): Problem[] {
  const title = titleOf(outline);
  const all = plan.tasks.flatMap((task): PlacedTask[] => {
    const line = outline.lines[task.line - 1];
    const path = headingPath(line?.heading).filter((one) => one !== title && one.line !== line);
    return line ? [{ task, line, path }] : [];
  });
  const open = all.filter(({ task }) => task.status === 'todo');
  const warn = (tasks: readonly PlacedTask[], message: string): Problem[] =>
    warnOnce(
      tasks.map(({ line }) => line),
      message,
    );
  const under = (headings: ReadonlySet<Heading | undefined>): PlacedTask[] =>
    open.filter(({ path }) => path.some((one) => headings.has(one)));
  const notes = outline.lines.filter(
    (line) => (line.kind === 'text' || line.quoted) && !inTask.has(line) && NOTE_FOR_PERSON.test(line.text),
  );
  const withTasks = new Set(all.flatMap(({ path }) => path));

  return [
    ...warn(
      open.filter(isPutOff),
      'this task is described as put off or blocked, but it is open, and will run; `ralph task skip` leaves it out',
    ),
    ...warn(
      under(withUnknownStatus(outline)),
      'this task will run, because ralph does not know the status in its heading; `ralph task skip` leaves it out',
    ),
    ...warn(
      open.filter(
        ({ path }) =>
          source === 'headings' && FINISHED_SECTION.test(stripDecoration(path.at(-1)?.text ?? '')),
      ),
      'this task is listed as finished work, but is not marked done, so it will run',
    ),
    ...warn(
      under(new Set(notes.map(({ heading }) => heading))),
      'an agent will do this task, although a note in its section asks for a person; add "(manual)" to the heading to wait for one',
    ),
    ...warn(
      laterAlternatives(open),
      'this task belongs to one of several options, and all of them will run; remove those that you do not want',
    ),
    ...(source === 'headings'
      ? warn(
          repeatedHeadings(all).filter(({ task }) => task.status === 'todo'),
          'this heading has the number of an earlier task, but will run as another task; if it is only a note, reword it',
        )
      : []),
    ...(source === 'checkboxes' ? strayBoxes(outline, all, withTasks) : []),
  ];
}

const isStatement = (text: string): boolean => STATEMENT.test(text) && !beginsWithWork(text);
const sectionNames = ({ section }: Task): string[] => section.slice(0, 500).split(' › ');

function isPutOff({ task }: PlacedTask): boolean {
  const names = sectionNames(task);
  return (
    names.some((name) => PUT_OFF_SECTION.test(name)) ||
    [task.title, ...names].some((text) => PUT_OFF_REMARKS.some((remark) => remark.test(text)))
  );
}

/** The headings that end like "— SHELVED", where most of their neighbours end with a status such as "— DONE". */
function withUnknownStatus({ headings }: Outline): Set<Heading> {
  const marked = headings.flatMap((heading) => {
    const word = /(?:[—–-] |[([])(\p{Lu}{4,}|(?:IN|NOT) \p{Lu}+)[)\]]?$/u.exec(heading.text.slice(-40))?.[1];
    return word ? { heading, known: parseStatusWord(word) !== undefined || WORD_TO_RUN.test(word) } : [];
  });
  return new Set(
    [...groupBy(marked, ({ heading }) => String(heading.parent?.line.index)).values()]
      .filter((siblings) => siblings.filter(({ known }) => known).length * 2 > siblings.length)
      .flatMap((siblings) => siblings.flatMap(({ heading, known }) => (known ? [] : heading))),
  );
}

/** The tasks under "Option B", where "Option A" beside it has tasks too. */
function laterAlternatives(open: readonly PlacedTask[]): PlacedTask[] {
  const firstOptions = new Map<string, string>();
  return open.filter(({ task }) => {
    const names = sectionNames(task);
    const depth = names.findIndex((name) => ALTERNATIVE.test(name));
    const option = ALTERNATIVE.exec(names[depth] ?? '')?.[1];
    const place = names.slice(0, depth).join();
    if (option && !firstOptions.has(place)) firstOptions.set(place, option);
    return option !== undefined && firstOptions.get(place) !== option;
  });
}

/** Numbers may restart in each of several sections. A number that returns at another depth is more likely a note. */
function repeatedHeadings(all: readonly PlacedTask[]): PlacedTask[] {
  const labelOf = ({ line }: PlacedTask): string =>
    /^\D*\d[\d.-]*[a-z]?/.exec(stripDecoration(line.heading?.text ?? ''))?.[0] ?? '';
  return [...groupBy(all, labelOf).values()].flatMap((same) =>
    same.filter(({ path }) => path.length !== same[0]?.path.length),
  );
}

/** Reports the open checkboxes that are outside the file's work, in a section such as "Risks". */
function strayBoxes(
  outline: Outline,
  all: readonly PlacedTask[],
  withTasks: ReadonlySet<Heading>,
): Problem[] {
  const kinds = sectionKinds(outline);
  const isPhase = ({ text }: Heading): boolean => readPhaseName(text) !== undefined;
  const isWork = (heading: Heading): boolean => kinds.get(heading) === 'work' || isPhase(heading);
  const isBackground = (heading: Heading | undefined): boolean => kinds.get(heading) === 'background';
  const title = titleOf(outline);
  const namesItsWork = outline.headings.some((heading) => heading !== title && isWork(heading));
  const hasOtherTasks = all.some(({ line }) => !isBackground(line.heading));
  const hasTasksInWork = all.some(({ path }) => path.some(isWork));
  const lastPhase = [...withTasks].findLast(isPhase);
  const isPhased = all.filter(({ path }) => path.some(isPhase)).length * 2 > all.length;

  const strays = all.filter(({ task, line, path }) => {
    if (task.status !== 'todo' || TASK_NUMBER.test(task.id) || path.some(isWork)) return false;
    if (isBackground(line.heading)) {
      if (hasOtherTasks) return hasTasksInWork || isStatement(task.title);
      // All the boxes are in such sections. Under "Implementation order" they are still the work.
      return namesItsWork && !/\border$/i.test(line.heading?.text ?? '');
    }
    // In any language, a list after the last phase is often a list of criteria.
    return (
      isPhased &&
      line.index >= (lastPhase?.end ?? 0) &&
      !path.some(({ text }) => FOR_LATER.test(stripDecoration(text))) &&
      !beginsWithWork(task.title)
    );
  });
  const path = strays[0]?.path ?? [];
  return warnOnce(
    strays.map(({ line }) => line),
    `this box will run as a task, although it is under "${oneLine((path.find(isBackground) ?? path[0])?.text ?? '', 40)}"; if it is not work, remove its "[ ]"`,
  );
}
