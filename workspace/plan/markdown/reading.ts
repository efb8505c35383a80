import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import type { ParsedPlan } from '../format.ts';
import type { TaskElement } from './gsd.ts';
import type { HeadingCandidates } from './headings/candidates.ts';
import type { Checkbox } from './syntax/checkboxes.ts';
import type { MarkdownLine, Outline } from './syntax/outline.ts';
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

/** One warning, on the first of several lines that share a fault. */
export function warnOnce(lines: readonly MarkdownLine[], message: string): Problem[] {
  const [first, second] = lines;
  const more = second ? ` (${lines.length - 1} more like it, from line ${second.index + 1})` : '';
  return first ? [warningAt(first.index + 1, message + more)] : [];
}
