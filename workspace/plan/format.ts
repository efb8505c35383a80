import type { Mark, Problem, Task } from '../../domain/task.ts';

/** The texts that make up a plan. */
export interface Documents {
  plan: string;
  progress: string | null;
  objective: string | null;
}

/** A plan as one format understood it. */
export interface Reading {
  format: string;
  tasks: Task[];
  problems: Problem[];
  /** What the plan says around its tasks, for prompts. */
  context: string;
  /** The documents with these statuses written in, and every other byte as it was. */
  mark(marks: readonly Mark[]): Documents;
}

/** Returns undefined when the text is not of its kind. The file's name is a hint for syntax errors only. */
export type PlanFormat = (documents: Documents, name: string) => Reading | undefined;

export function unreadable(format: string, documents: Documents, problem: Problem): Reading {
  return { format, tasks: [], problems: [problem], context: '', mark: () => documents };
}
