import { UserError } from '../../domain/errors.ts';
import { buildGraph, type TaskGraph } from '../../domain/plan/graph.ts';
import { errorAt, type Problem, placeIn, type StatusChange } from '../../domain/plan/task.ts';
import { plural } from '../../domain/text.ts';
import { checksOutsideWorktree } from './fields/check-commands.ts';
import { blockTasksForPeople } from './fields/people.ts';
import { MAX_PLAN_BYTES } from './files/documents.ts';
import { isFolderDocument } from './files/folder.ts';
import {
  type Documents,
  NOT_A_PLAN,
  type ParsedPlan,
  type PlanFormat,
  type PlanOrigin,
  unparsablePlan,
} from './format.ts';

/** An opening brace, or a bracket that does not begin a Markdown link or box. */
const OPENS_AS_JSON =
  /^\s*(?:(?:\/\/.*[\r\n]|\/\*(?:[^*]|\*(?!\/))*\*\/)\s*)*(?:\{|\[\s*(?:[{["]|\/[/*]|\]\s*$))/;
const OPENS_WITH_FRONT_MATTER = /^\uFEFF?---\r?\n/;
/** A key that opens a list of tasks, or a list whose first item has a task's key. */
const HAS_YAML_TASKS =
  /^\uFEFF?[ \t-]*["']?(?:tasks|(?:user_?)?stories|features|todos|backlog|items)["']?[ \t]*:[ \t]*(?:#.*|\[.*)?$|^\uFEFF?- +["']?(?:id|title|name|task)["']?: /im;
const HAS_MARKDOWN_TASKS = /^[ \t]{0,3}(?:[-*+]|\d+[.)]) \[.\] |^#+ +(?:task |t)\d/im;

/**
 * The plan formats, in the order in which they are tried. Each parser is imported only if the text might be
 * in its format.
 */
const FORMATS: PlanFormat[] = [
  async (documents, origin) =>
    isFolderDocument(documents.plan) || OPENS_WITH_FRONT_MATTER.test(documents.plan)
      ? (await import('./backlog/index.ts')).readBacklogPlan(documents, origin)
      : undefined,
  async (documents, { name }) =>
    name.endsWith('.beads/issues.jsonl') || opensAsBeads(documents.plan)
      ? (await import('./beads/index.ts')).readBeadsPlan(documents)
      : undefined,
  async (documents, origin) =>
    OPENS_AS_JSON.test(documents.plan.slice(0, MAX_LINE_LENGTH))
      ? (await import('./data/json.ts')).readJsonPlan(documents, origin.tool)
      : undefined,
  async (documents, { name }) => {
    if (!HAS_YAML_TASKS.test(documents.plan)) return undefined;
    const parsed = (await import('./data/yaml.ts')).readYamlPlan(documents);
    // Markdown may have a line "Tasks:" too, or show YAML in a code block.
    const surelyYaml = /\.ya?ml$/i.test(name) && !HAS_MARKDOWN_TASKS.test(documents.plan);
    return parsed.tasks.length > 0 || surelyYaml ? parsed : undefined;
  },
  async (documents, origin) => (await import('./markdown/index.ts')).readMarkdownPlan(documents, origin),
];

const MAX_TASKS = 20_000;
const MAX_LINE_LENGTH = 20_000;
const PROBLEMS_SHOWN = 10;

export interface Plan extends ParsedPlan {
  graph: TaskGraph;
  documents: Documents;
}

/** Parses a plan in any supported format. Errors and warnings are returned in `problems`. */
export async function readPlan(documents: Documents, origin: PlanOrigin): Promise<Plan> {
  const parsed = blockTasksForPeople(await parseInAnyFormat(documents, origin));
  const graph = buildGraph(parsed.tasks);
  const problems = [...parsed.problems, ...graph.problems, ...checksOutsideWorktree(parsed.tasks)].sort(
    (a, b) => (a.file ?? '').localeCompare(b.file ?? '') || a.line - b.line,
  );
  return { ...parsed, problems, graph, documents };
}

async function parseInAnyFormat(documents: Documents, origin: PlanOrigin): Promise<ParsedPlan> {
  const refuse = (message: string): ParsedPlan => unparsablePlan(NOT_A_PLAN, documents, errorAt(1, message));
  const problem = textProblem(documents.plan);
  if (problem) return unparsablePlan(NOT_A_PLAN, documents, problem);
  for (const format of FORMATS) {
    const parsed = await format(documents, origin);
    if (!parsed) continue;
    if (parsed.tasks.length > MAX_TASKS)
      return refuse(`the plan has more than ${plural(MAX_TASKS, 'task')}; split it`);
    if (parsed.tasks.length > 0 || parsed.problems.some(({ severity }) => severity === 'error'))
      return parsed;
    return { ...parsed, problems: [errorAt(1, 'its list of tasks is empty'), ...parsed.problems] };
  }
  return refuse(
    'there are no tasks in this file: no "- [ ]" boxes, "## Task 1:" headings, or JSON or YAML list',
  );
}

/** Whether the first line is one whole issue of beads, or the header of its export. */
function opensAsBeads(text: string): boolean {
  try {
    const first = JSON.parse(/^\{[^\n]*/.exec(text.trimStart())?.[0] ?? '');
    return ('id' in first && 'issue_type' in first) || String(first._schema).startsWith('beads');
  } catch {
    return false;
  }
}

/** Finds a problem that makes a text unusable in every format, before any parser runs. */
function textProblem(text: string): Problem | undefined {
  if (text.length > MAX_PLAN_BYTES)
    return errorAt(1, `the plan is larger than ${MAX_PLAN_BYTES >> 20} MB; split it`);
  if (isFolderDocument(text)) return undefined;
  const trimmed = text.trim();
  if (trimmed === '') return errorAt(1, 'the file is empty');
  if (trimmed.startsWith('```') && trimmed.indexOf('```', 3) === trimmed.length - 3) {
    return errorAt(1, 'the whole plan is inside a code fence; remove its first and last lines');
  }
  // Minified JSON is one long line, so the line checks do not apply to JSON.
  const lines = OPENS_AS_JSON.test(trimmed.slice(0, MAX_LINE_LENGTH)) ? [] : text.split(/\r\n?|\n/);
  const long = lines.findIndex((line) => line.length > MAX_LINE_LENGTH);
  if (long !== -1)
    return errorAt(long + 1, `this line is longer than ${plural(MAX_LINE_LENGTH, 'character')}`);
  const coloured = lines.findIndex((line) => line.trimStart().startsWith('\x1b'));
  return coloured === -1
    ? undefined
    : errorAt(coloured + 1, "this line begins with a terminal's colour code");
}

/**
 * Throws unless the re-parsed plan has the intended statuses, no errors, and no other task newly marked done.
 */
export function requireRecorded(
  before: Plan,
  after: Plan,
  marks: readonly StatusChange[],
  name: string,
): void {
  const intended = new Map(marks.map(({ taskId, status }) => [taskId, status]));
  const marked = new Set(marks.map(({ taskId }) => before.graph.byId.get(taskId)?.title));
  const wrong = before.tasks.find(({ id, title, status }) => {
    const now = after.graph.byId.get(id)?.status;
    // A duplicate of a marked task (same title) is expected to change with it.
    return intended.has(id)
      ? now !== intended.get(id)
      : now === 'done' && status !== 'done' && !marked.has(title);
  });
  const place = wrong ?? errorsOf(after)[0];
  if (!place) return;
  throw new UserError(
    `${placeIn(name, place)}: ralph cannot record a status here without also changing other parts of the plan.`,
    'Give that task a status of its own, in the form that the others have.',
  );
}

export function errorsOf(plan: Plan): Problem[] {
  return plan.problems.filter((problem) => problem.severity === 'error');
}

/** Returns the plan, or throws a UserError that lists its errors. */
export function requireValid(plan: Plan, name: string): Plan {
  const errors = errorsOf(plan);
  if (errors.length === 0) return plan;
  const lines = errors.slice(0, PROBLEMS_SHOWN).map((error) => `${placeIn(name, error)}: ${error.message}.`);
  if (errors.length > PROBLEMS_SHOWN) lines.push(`…and ${errors.length - PROBLEMS_SHOWN} more.`);
  throw new UserError(lines.join('\n'), 'Correct the plan; `ralph help plans` shows the accepted forms.');
}
