import type { Problem, StatusChange, Task } from '../../domain/plan/task.ts';

/** The texts that make up a plan. */
export interface Documents {
  plan: string;
  progress: string | null;
  objective: string | null;
}

/** What a format may know besides the texts. */
export interface Origin {
  /** The plan's path. It settles only whether a syntax error is to be reported as YAML's. */
  name: string;
  /** Whether the progress document is the plan's own `progress.txt`, which may hold statuses. */
  ownLog: boolean;
}

export interface NewTask {
  title: string;
  id?: string;
  notes?: string;
  verify?: string;
  dependsOn?: string[];
  /** The task that it is a part of, and the one to write it after. */
  parent?: Task;
  after?: Task;
  /** Its words are an agent's, as a part's may be, and must never come to be run. */
  byAgent?: boolean;
}

/** A plan as one format understood it. */
export interface Reading {
  format: string;
  tasks: Task[];
  problems: Problem[];
  /** What the plan says around its tasks, for prompts. */
  context: string;
  /** Whether its statuses are lines of the progress document. */
  statusInLog: boolean;
  /** The documents with these statuses written in, and every other byte as it was. */
  mark(marks: readonly StatusChange[]): Documents;
  /** The documents with one more task, written like the others. */
  add(task: NewTask): Documents;
  /** The documents with one more line in a task's text. */
  clarify(taskId: string, text: string): Documents;
}

/** Returns undefined when the text is not of its kind. */
export type PlanFormat = (documents: Documents, origin: Origin) => Promise<Reading | undefined>;

export const MAX_NESTING = 32;

export function unreadable(format: string, documents: Documents, problem: Problem): Reading {
  const unchanged = (): Documents => documents;
  return {
    format,
    tasks: [],
    problems: [problem],
    context: '',
    statusInLog: false,
    mark: unchanged,
    add: unchanged,
    clarify: unchanged,
  };
}
