import { buildGraph } from '../../../../domain/plan/graph.ts';
import { errorAt, newTask, type Problem, type Task, warningAt } from '../../../../domain/plan/task.ts';
import { plannedOrder } from '../../../../domain/scheduling/ready-tasks.ts';
import { BULLET } from '../syntax/checkboxes.ts';
import {
  type Heading,
  headingPath,
  type MarkdownLine,
  type Outline,
  stripDecoration,
} from '../syntax/outline.ts';
import { type PhaseName, phasesNeededBy, readPhaseName } from './names.ts';
import { headingsInSeries } from './series.ts';

/** A heading, label, task title or table cell that names a phase. */
interface Phase extends PhaseName {
  line: MarkdownLine;
  /** The heading above the phase. Numbers may restart under each such heading. */
  scope: Heading | undefined;
}

/** A phase that something must wait for, and the line that says so. */
interface Need extends PhaseName {
  line: MarkdownLine;
}

/** The tasks that have the same innermost phase. They share a stage. */
interface Group {
  /** The enclosing phases, outermost first. */
  path: Phase[];
  tasks: Task[];
}

export interface PhaseOptions {
  /** The lines that belong to tasks. */
  inTask: ReadonlySet<MarkdownLine>;
  /** spec-kit's phases run in the order of the file, and the last may be headed "Phase N". */
  specKit?: boolean;
  /** The text of each task's cell in a table's "Phase" column. */
  cells?: ReadonlyMap<Task, string>;
}

/** Gives each task in a phase its `stage`. Phases run in order, unless one says that it depends on a later one. */
export function assignStages(outline: Outline, tasks: readonly Task[], options: PhaseOptions): Problem[] {
  const { groups, needsOfPhase, needsOfTask } = findGroups(outline, tasks, options);
  const problems = new Map<number, Problem>();
  const report = (problem: Problem): void => void problems.set(problem.line, problem);

  const outermost = [...new Set(groups.map(({ path }) => path[0] as Phase))];
  // "P0" may be a priority that recurs in each section, and still comes before every "P1".
  const oneSeries =
    new Set(outermost.map(({ word }) => word)).size === 1 &&
    (outermost[0]?.word === 'p' || new Set(outermost.map(({ number }) => number)).size === outermost.length);
  const { compare } = new Intl.Collator('en', { numeric: true });
  if (oneSeries && !options.specKit)
    groups.sort((a, b) => compare(a.path[0]?.number ?? '', b.path[0]?.number ?? ''));

  // Waiting for a phase means waiting for its last group.
  const lastGroups = new Map<string, Group>();
  const keysOf = ({ word, number }: PhaseName, scope: Heading | undefined): string[] => [
    `${word} ${number} ${scope?.line.index}`,
    `${word} ${number}`,
  ];
  for (const group of groups)
    for (const phase of group.path) for (const key of keysOf(phase, phase.scope)) lastGroups.set(key, group);
  const named = new Set(
    outline.headings.flatMap(({ text }) => keysOf(readPhaseName(text) ?? NO_PHASE, undefined)),
  );
  const resolve = (need: Need): Group[] => {
    const scopes = [...headingPath(need.line.heading).reverse(), undefined];
    const keys = [...scopes.map((scope) => keysOf(need, scope)[0] ?? ''), `${need.word} ${need.number}`];
    const group = keys.map((key) => lastGroups.get(key)).find(Boolean);
    if (!group && need.word === 'phase' && !named.has(`phase ${need.number}`))
      report(warningAt(need.line.index + 1, `the plan has no phase ${need.number}, so nothing waits for it`));
    return group ? [group] : [];
  };

  const position = new Map(groups.map((group, index) => [group, String(index)]));
  const graph = buildGraph(
    groups.map(({ path }, index) => {
      const isOwn = (need: Need): boolean =>
        path.some(({ word, number }) => word === need.word && number === need.number);
      const needs = path.flatMap((phase) => needsOfPhase.get(phase) ?? []).filter((need) => !isOwn(need));
      const dependsOn = needs.flatMap(resolve).map((group) => position.get(group) ?? '');
      return newTask({ id: String(index), title: '', line: (path.at(-1)?.line.index ?? 0) + 1, dependsOn });
    }),
  );
  const [cycle] = graph.problems;
  if (cycle) return [errorAt(cycle.line, 'this phase depends on a phase that in turn depends on it')];
  const stages = new Map(plannedOrder(graph).map(({ id }, index) => [groups[Number(id)], index + 1]));
  for (const group of groups) for (const task of group.tasks) task.stage = stages.get(group) ?? null;

  for (const [task, needs] of needsOfTask) {
    const own = task.stage;
    for (const stage of needs.flatMap(resolve).map((group) => stages.get(group) ?? 0))
      if (stage !== own) task.stage = Math.max(task.stage ?? 0, stage + 1);
  }
  const last = tasks.reduce((most, { stage }) => Math.max(most, stage ?? 0), 0);
  const isForLater = ({ line }: Task): boolean =>
    headingPath(outline.lines[line - 1]?.heading).some(
      ({ text, level }) => level > 1 && FOR_LATER.test(stripDecoration(text)),
    );
  const needed = new Set(tasks.flatMap(({ stage, dependsOn }) => (stage === null ? [] : dependsOn)));
  for (const task of last > 0 ? tasks : [])
    if (task.stage === null && isForLater(task) && !needed.has(task.id)) task.stage = last + 1;
  return [...problems.values()];
}

/** Matches the heading of a section whose tasks wait for all phases. */
export const FOR_LATER =
  /^(?:future|later|deferred|postponed|backlog|someday|stretch goals?|nice[ -]to[ -]haves?)\b|\bpost-(?:mvp|launch)\b|^(?:security|testing|qa|quality|release|launch|deployment|final) checklist/i;

const NO_PHASE: PhaseName = { word: '', number: '' };

/** Reads a phase's name from a line such as "**Phase 2: Display**". "Phase 2 is late" names no phase. */
export function readLabel(text: string): PhaseName | undefined {
  const name = readPhaseName(text);
  return name && /^\s*(?:$|[:：.(—–·-])/.test(name.rest) ? name : undefined;
}

function findGroups(
  { lines, headings: allHeadings }: Outline,
  tasks: readonly Task[],
  { inTask, specKit, cells }: PhaseOptions,
): { groups: Group[]; needsOfPhase: Map<Phase, Need[]>; needsOfTask: Map<Task, Need[]> } {
  const taskAt = new Map(tasks.map((task) => [task.line - 1, task]));
  const inSeries = headingsInSeries(specKit ? [] : allHeadings);
  const phaseOfHeading = new Map<Heading, Phase>();
  const phaseOfCell = new Map<string, Phase>();
  const groups = new Map<Phase, Group>();
  const pathOfId = new Map<string, Phase[]>();
  const needsOfPhase = new Map<Phase, Need[]>();
  const needsOfHeading = new Map<Heading | undefined, Need[]>();
  const needsOfTask = new Map<Task, Need[]>();
  const add = <Key>(map: Map<Key, Need[]>, key: Key, needs: readonly Need[]): void => {
    if (needs.length === 0) return;
    if (!map.has(key)) map.set(key, []);
    map.get(key)?.push(...needs);
  };
  const ownPhase = (task: Task, line: MarkdownLine): Phase | undefined => {
    const cell = cells?.get(task);
    const name = cell ? (readPhaseName(cell) ?? readPhaseName(`phase ${cell}`)) : readLabel(task.title);
    if (!name || (!cell && (specKit || name.word !== 'phase'))) return undefined;
    const key = `${line.heading?.line.index} ${name.number}`;
    if (!phaseOfCell.has(key)) phaseOfCell.set(key, { ...name, line, scope: line.heading });
    return phaseOfCell.get(key);
  };

  let label: Phase | undefined;
  let current: Task | undefined;
  for (const line of lines) {
    if (line.kind !== 'text' && line.kind !== 'heading' && line.kind !== 'indented' && !line.quoted) continue;
    const { heading } = line;
    const task = taskAt.get(line.index);
    current = task ?? (inTask.has(line) ? current : undefined);
    if (label && BULLET.test(label.line.text) && line.indent <= label.line.indent) label = undefined;
    if (heading?.line === line) {
      label = undefined;
      const name = readPhaseName(heading.text) ?? inSeries.get(heading);
      const counts = specKit && /^phase\b/i.test(stripDecoration(heading.text));
      const nestedInSpecKit = specKit && headingPath(heading.parent).some((one) => phaseOfHeading.has(one));
      if ((name || counts) && !nestedInSpecKit)
        phaseOfHeading.set(heading, { ...(name ?? NO_PHASE), line, scope: heading.parent });
    } else if (!current && !specKit && !line.quoted) {
      const name = readLabel(line.text);
      if (name) label = { ...name, line, scope: heading };
    }

    // A table's row has its dependencies in a cell, which the task's description gives with a label.
    const texts = task && cells ? task.description.split('\n') : [line.text];
    const needs = texts.flatMap(phasesNeededBy).map((name) => ({ ...name, line }));
    const phase = label ?? (heading && phaseOfHeading.get(heading));
    if (current) add(needsOfTask, current, needs);
    else if (phase) add(needsOfPhase, phase, needs);
    // A dependency that is stated for the whole document refers to another document.
    else if (heading && (heading.parent || heading.level > 1)) add(needsOfHeading, heading, needs);
    if (!task) continue;

    const headings = headingPath(heading);
    add(
      needsOfTask,
      task,
      headings.flatMap((one) => needsOfHeading.get(one) ?? []),
    );
    const enclosing = [...headings.map((one) => phaseOfHeading.get(one)), label, ownPhase(task, line)].filter(
      (one) => one !== undefined,
    );
    const ofParent = pathOfId.get(task.parentId ?? '');
    // A subtask shares its parent's stage, because the parent cannot finish before the subtask.
    const path = ofParent?.length ? ofParent : enclosing;
    pathOfId.set(task.id, path);
    const innermost = path.at(-1);
    if (!innermost) continue;
    if (!groups.has(innermost)) groups.set(innermost, { path, tasks: [] });
    groups.get(innermost)?.tasks.push(task);
  }
  return { groups: [...groups.values()], needsOfPhase, needsOfTask };
}
