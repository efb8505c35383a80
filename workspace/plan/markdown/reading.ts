import type { ParsedPlan } from '../format.ts';
import type { MarkdownLine } from './outline.ts';

type TaskSource = 'headings' | 'checkboxes' | 'table rows' | '<task> elements';

/** A plan, and how it was found in its file. */
export interface Reading {
  plan: ParsedPlan;
  source: TaskSource;
  /** The lines that belong to its tasks. */
  inTask: ReadonlySet<MarkdownLine>;
}
