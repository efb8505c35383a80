import { groupBy } from '../../../../domain/collections.ts';
import { readPhaseName } from '../phases/names.ts';
import type { Checkbox } from '../syntax/checkboxes.ts';
import { findFields } from '../syntax/fields.ts';
import { CHINESE_NUMBER, PREFIXED_ID, prefixOf, TASK_WORD, withDigits } from '../syntax/labels.ts';
import { type Heading, headingPath, type Outline } from '../syntax/outline.ts';
import { sectionKind, TASKS_TITLE } from '../syntax/section-kinds.ts';
import { readStatusCell } from '../table/find.ts';

export const LEADING_WORDS = 'done|completed?|skipped|blocked|todo|wip|in[ _-]progress';

const headingPattern = (label: string, flags = 'iu', lead = ''): RegExp =>
  new RegExp(
    String.raw`^(?:\[(?:[ xX]|${LEADING_WORDS}|${LEADING_WORDS.toUpperCase()}|HUMAN|MANUAL|USER)\]|\d+[.)] |[^\p{L}\p{N}]){0,8}${lead}(${label})(?:[*_\]]*\s*(?:[:：.)、（—–-]|$)|[*_\]]*\s)[*_]*\s*(.*)$`,
    flags,
  );
const NUMBER = String.raw`\d+(?:\.\d+)*[a-z]?(?![\d\p{L}]|\.\d)`;
/** In some languages the number comes first: "第2个任务" and "2. feladat". */
const NUMBER_FIRST = String.raw`第 ?(?:\d+|${CHINESE_NUMBER}) ?[个個项項]?任[务務]|\d+\. ?(?:aufgabe|feladat|görev|úkol|úloha|tehtävä|uzdevums)(?= ?[:—–-])`;
/** The abbreviation of "number" in "Задача №2" and "Tâche n° 2". */
const NUMBER_SIGN = String.raw` ?(?:№|n[°º]|(?:no|nr|č)\.) ?`;
const TASK_HEADING = headingPattern(
  `(?:(?:${TASK_WORD})(?:${NUMBER_SIGN}|[ #-]{0,2})|t-?)${NUMBER}|(?:${TASK_WORD}) ?(?:${CHINESE_NUMBER}|[^\\P{Nd}0-9]+)|${NUMBER_FIRST}`,
);
/** "Task 1-2" and "T9-01". */
const TWO_PART_HEADING = headingPattern(String.raw`(?:(?:${TASK_WORD})[ #-]{0,2}|t-?)(?:\d+-)?${NUMBER}`);
/** "Task A1" and "Task API-2", whose label is the id alone. */
const TASK_WITH_ID_HEADING = headingPattern(
  String.raw`${PREFIXED_ID}[A-Z]?(?![\d\p{L}]|[.-]\d)`,
  'u',
  '(?:Task|TASK) ',
);
const STORY_HEADING = headingPattern(`(?:us-?|story[ -]?)${NUMBER}`);
const PREFIXED_HEADING = headingPattern(String.raw`${PREFIXED_ID}(?![\d\p{L}]|[.-]\d)`, 'u');
/** Any word and a number, such as "Step 2" or "Fix 3", or a number alone. */
const NUMBERED_HEADING = headingPattern(String.raw`(?:[\p{L}\p{M}]{2,14} #?)?${NUMBER}`);

/** The prefixes of things other than tasks: requirements, decisions, risks, priorities, versions and standards. */
const NOT_WORK =
  /^(?:N?FR|REQ|AC|SC|UC|BR|ADR|DEC|O?Q|RISK|GOAL|EPIC|[PMV]|RFC|ISO|UTF|SHA|HTTP|GPT|ES|EC|OAUTH)(?:-|$)|^(?:PRIORITY|TIER|LEVEL|OPTION|APPROACH|ALTERNATIVE|EXAMPLE|SCENARIO|CASE|APPENDIX|SECTION|CHAPTER|PART|GROUP|TRACK|BATCH|ROUND|SESSION|VERSION|RELEASE|REQUIREMENT|DECISION|QUESTION|OBJECTIVE|PRINCIPLE|PROPERTY|LAYER|FLOW|TOP)$/;

/** A heading that begins with a label such as "Task 3" or "BUG-1". */
export interface LabelledHeading {
  heading: Heading;
  label: string;
  /** Splits the heading's text into its label and its title. */
  pattern: RegExp;
}

function matching(headings: readonly Heading[], pattern: RegExp): LabelledHeading[] {
  const labelOf = ({ text }: Heading): string | undefined => pattern.exec(text.slice(0, 500))?.[1];
  return headings.flatMap((heading) => {
    const label = labelOf(heading);
    // "Task 2 notes" under "Task 2" is part of its text.
    return label && !headingPath(heading.parent).some((above) => labelOf(above) === label)
      ? {
          heading,
          label: withDigits(label.replace(new RegExp(`${NUMBER_SIGN}(?=\\d)`, 'i'), ' ')).replace(
            /^(?:第 ?)?(\d+)[. 个個项項]*(\p{L}{2,})$/u,
            '$2 $1',
          ),
          pattern,
        }
      : [];
  });
}

/** Removes headings such as "Task 1 resources", which only say more about an earlier "Task 1". */
function withoutNotes(all: readonly LabelledHeading[]): LabelledHeading[] {
  const byLabel = groupBy(all, ({ label }) => label);
  const isNote = ({ heading: { text }, label }: LabelledHeading): boolean =>
    /^ \p{L}+$/u.test(text.slice(label.length)) && sectionKind(text.slice(label.length)) === 'background';
  return all.filter((one) => byLabel.get(one.label)?.[0] === one || !isNote(one));
}

/** The headings of a plan that may be tasks, from the surest kind to the least sure. */
export class HeadingCandidates {
  /** "Task 1" in any language, and "T1". */
  readonly tasks: LabelledHeading[];
  readonly stories: LabelledHeading[];
  /** "BUG-1" and "F1". */
  readonly prefixed: LabelledHeading[];
  /** "Step 1", "Fix 2" and "3.". */
  readonly numbered: LabelledHeading[];
  /** Headings with no label that stand side by side, each with a "Status" line. Lists those that are open. */
  readonly unlabelled: Heading[];
  private readonly withStatus: Set<Heading | undefined>;
  private readonly withBoxes: Set<Heading>;

  constructor({ headings, lines }: Outline, boxes: readonly Checkbox[]) {
    const plain = withoutNotes(matching(headings, TASK_HEADING));
    const places = new Set(plain.map(({ heading, label }) => `${heading.parent?.line.index} ${label}`));
    this.tasks = [
      ...(places.size < plain.length ? matching(headings, TWO_PART_HEADING) : plain),
      ...withoutNotes(matching(headings, TASK_WITH_ID_HEADING)),
    ].sort((a, b) => a.heading.line.index - b.heading.line.index);
    this.stories = matching(headings, STORY_HEADING);
    const known = new Set([...this.tasks, ...this.stories].map(({ heading }) => heading));
    const others = (pattern: RegExp): LabelledHeading[] =>
      matching(
        headings.filter((heading) => !known.has(heading)),
        pattern,
      ).filter(({ label }) => !NOT_WORK.test(prefixOf(label)));
    this.prefixed = others(PREFIXED_HEADING).filter(({ heading }) => !readPhaseName(heading.text));
    for (const { heading } of this.prefixed) known.add(heading);
    this.numbered = others(NUMBERED_HEADING);
    const statuses = findFields(lines).filter(({ name }) => name === 'status');
    this.withStatus = new Set(statuses.map(({ line }) => line.heading));
    for (const { heading } of this.numbered) known.add(heading);
    const stated = statuses.flatMap(({ line: { heading }, value }) => {
      const meaning = readStatusCell(value)?.meaning;
      const isUnlabelled =
        heading && heading.level > 1 && !known.has(heading) && !readPhaseName(heading.text);
      return isUnlabelled && meaning ? { heading, isOpen: meaning === 'todo' || meaning === 'started' } : [];
    });
    this.unlabelled = [...groupBy(stated, ({ heading }) => String(heading.parent?.line.index)).values()]
      .filter((siblings) => new Set(siblings.map(({ heading }) => heading)).size > 1)
      .flatMap((siblings) => siblings.flatMap(({ heading, isOpen }) => (isOpen ? heading : [])));
    this.withBoxes = new Set(boxes.flatMap((box) => (box.criterion ? [] : headingPath(box.line.heading))));
  }

  hasStatus = ({ heading }: LabelledHeading): boolean => this.withStatus.has(heading);
  hasBoxes = ({ heading }: LabelledHeading): boolean => this.withBoxes.has(heading);

  /**
   * Adds to `main` the headings with other prefixes. A prefix counts if one of its headings has a status or
   * checkboxes, or stands in the same list as a heading of `main`.
   */
  withOtherPrefixes(main: readonly LabelledHeading[]): LabelledHeading[] {
    if (main.length === 0) return [];
    const taken = new Set(main.map(({ heading }) => heading));
    const above = new Set(main.flatMap(({ heading }) => headingPath(heading.parent)));
    const lists = new Set(main.map(({ heading }) => heading.parent));
    const free = this.prefixed.filter(
      ({ heading }) => !above.has(heading) && !headingPath(heading).some((one) => taken.has(one)),
    );
    const isWork = (one: LabelledHeading): boolean =>
      this.hasStatus(one) || this.hasBoxes(one) || lists.has(one.heading.parent);
    const added = byPrefix(free).filter((series) => series.some(isWork));
    return [...main, ...added.flat()].sort((a, b) => a.heading.line.index - b.heading.line.index);
  }

  /** The prefixed headings that are tasks even though the plan has no "Task 1" heading. */
  prefixedTasks(): LabelledHeading[] {
    const above = new Set(this.prefixed.flatMap(({ heading }) => headingPath(heading.parent)));
    const innermost = this.prefixed.filter(({ heading }) => !above.has(heading));
    // "A1" and "B2" often number the plain sections of a checklist.
    const isWork = (one: LabelledHeading): boolean =>
      this.hasStatus(one) || (one.label.includes('-') && this.hasBoxes(one));
    return this.withOtherPrefixes(
      byPrefix(innermost)
        .filter((series) => series.some(isWork))
        .flat(),
    );
  }

  /** The headings to take from a file that has no other tasks. */
  lastResort(): LabelledHeading[] {
    const series = byPrefix(this.numbered).filter((all) => all.length > 1);
    const withStatuses = series.find((all) => all.filter(this.hasStatus).length > all.length / 2);
    // "1. Goal", "2. Scope" and their neighbours are the sections of a document, and not its tasks.
    const inDocument = new Set(
      this.numbered.flatMap(({ heading }) => (DOCUMENT_SECTION.test(heading.text) ? [heading.parent] : [])),
    );
    const candidates = [
      this.prefixed.filter((one) => isTopLevel(one) || isUnderTasks(one) || one.label.includes('-')),
      withStatuses ?? [],
      ...series.map((all) =>
        all.filter(
          (one) =>
            !isGroup(one) &&
            !inDocument.has(one.heading.parent) &&
            (isUnderTasks(one) || (prefixOf(one.label) !== '' && isTopLevel(one))),
        ),
      ),
    ];
    return this.withAllParts(candidates.find((all) => new Set(all.map(({ label }) => label)).size > 1) ?? []);
  }

  /** If "2" and "2.1" are both tasks, so is "3.1" under "3". */
  private withAllParts(chosen: LabelledHeading[]): LabelledHeading[] {
    const labels = new Map<Heading | undefined, string>(chosen.map(({ heading, label }) => [heading, label]));
    const isPart = ({ heading, label }: LabelledHeading): boolean =>
      label.startsWith(`${labels.get(heading.parent)}.`);
    const parts = chosen.some(isPart) ? this.numbered.filter(isPart) : [];
    return [...new Set([...chosen, ...parts])].sort((a, b) => a.heading.line.index - b.heading.line.index);
  }
}

const DOCUMENT_SECTION =
  /^\W*[\d.]+\W+(?:(?:product|project|system|technical|executive|high-level|key|open) )?(?:overview|summary|introduction|background|context|goals?|objectives?|purpose|scope|principles|architecture|tech(?:nology)? stack|risks?|assumptions|questions|timeline|概述|概要|背景|目标|개요)(?:$| ?[&(/]| (?:and|for) )/iu;

/** Deeper in a document, numbered headings are more often the parts of a design than tasks. */
const isTopLevel = ({ heading }: LabelledHeading): boolean => (heading.parent?.level ?? 1) === 1;

function isUnderTasks({ heading: { parent } }: LabelledHeading): boolean {
  return (
    parent !== undefined &&
    (TASKS_TITLE.test(parent.text.slice(0, 200)) ||
      (readPhaseName(parent.text) !== undefined && parent.level > 1))
  );
}

/** Whether a heading names a phase, which is too large to be a task. A step is small enough. */
function isGroup({ heading }: LabelledHeading): boolean {
  const word = readPhaseName(heading.text)?.word;
  return word !== undefined && !/^(?:step|schritt|pass?o|[ée]tape|шаг|步骤|ステップ)$/.test(word);
}

export function byPrefix(headings: readonly LabelledHeading[]): LabelledHeading[][] {
  return [...groupBy(headings, ({ label }) => prefixOf(label)).values()];
}
