import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import { oneLine, plural } from '../../../domain/text.ts';
import type { ParsedPlan } from '../format.ts';
import type { TaskElement } from './gsd.ts';
import type { HeadingCandidates } from './headings/candidates.ts';
import type { Checkbox } from './syntax/checkboxes.ts';
import { headingPath, type MarkdownLine, type Outline, stripDecoration, titleOf } from './syntax/outline.ts';
import type { TaskTable } from './table/find.ts';

/** Everything in a Markdown file that may be a task. */
export interface Structures {
  outline: Outline;
  boxes: readonly Checkbox[];
  headings: HeadingCandidates;
  tables: readonly TaskTable[];
  elements: readonly TaskElement[];
}

type TaskSource = 'headings' | 'checkboxes' | 'table rows' | '<task> elements';

/** A plan, and how it was found in its file. */
export interface Reading {
  plan: ParsedPlan;
  source: TaskSource;
  /** The lines that belong to its tasks. */
  inTask: ReadonlySet<MarkdownLine>;
}

const SECTIONS_NAMED = 3;

/** Says what was taken as the tasks, such as `checkboxes on lines 5 to 9, under "Server" and "Client"`. */
export function describeStructure(outline: Outline, { plan: { tasks }, source }: Reading): string {
  const title = titleOf(outline);
  const lines = tasks.flatMap(({ line }) => outline.lines[line - 1] ?? []);
  const sections = new Set(
    lines.map((line) => headingPath(line.heading).find((one) => one !== title && one.line !== line)),
  );
  const names = [...sections].map((one) =>
    one ? `"${oneLine(stripDecoration(one.text), 30)}"` : 'no section heading',
  );
  // The last section is always named, because stray checkboxes are most often at the end of a file.
  if (names.length > SECTIONS_NAMED + 1)
    names.splice(
      SECTIONS_NAMED - 1,
      names.length - SECTIONS_NAMED,
      plural(names.length - SECTIONS_NAMED, 'other section'),
    );
  const [first, last] = [tasks[0]?.line, tasks.at(-1)?.line];
  const place = first === last ? `line ${first}` : `lines ${first} to ${last}`;
  return `${source} on ${place}${[...sections].some(Boolean) ? `, under ${new Intl.ListFormat('en-GB').format(names)}` : ''}`;
}

/** One warning, on the first of several lines that share a fault. */
export function warnOnce(lines: readonly MarkdownLine[], message: string): Problem[] {
  const [first, second] = [...lines].sort((a, b) => a.index - b.index);
  const more = second ? ` (${lines.length - 1} more like it, from line ${second.index + 1})` : '';
  return first ? [warningAt(first.index + 1, message + more)] : [];
}
