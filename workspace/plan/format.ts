import type { Problem, StatusChange, Task } from '../../domain/plan/task.ts';
import type { PlanToolSettings } from '../../domain/run/spec.ts';

/** The texts that make up a plan. */
export interface Documents {
  plan: string;
  progress: string | null;
  objective: string | null;
}

/** What a plan format needs to know besides the documents' text. */
export interface PlanOrigin {
  /** The plan's path. Its extension decides whether a syntax error is reported as a YAML error. */
  name: string;
  /** Whether the progress document is the plan's own `progress.txt`, which may hold statuses. */
  ownLog: boolean;
  tool?: PlanToolSettings;
  /** Known only when the plan is opened on disk, and used only for warnings. */
  otherFiles?: OtherTaskFiles;
}

/** The names of Backlog.md's files that are not part of the plan. */
export interface OtherTaskFiles {
  /** Completed and archived tasks. */
  retired: string[];
  /** Subfolders and symlinks among the tasks. */
  unread: string[];
}

export interface NewTask {
  title: string;
  id?: string;
  notes?: string;
  verify?: string;
  dependsOn?: string[];
  /** The new task's parent, and the task after which to insert it. */
  parent?: Task;
  after?: Task;
  /**
   * An agent wrote the text, so no part of it may be parsed as a check and executed. The same holds for
   * subtasks.
   */
  byAgent?: boolean;
}

/** The plan's format cannot express an edit, or the edited text would be parsed as something else. */
export class UnsupportedEditError extends Error {}

/** A parsed plan, with functions that edit it in its own format. */
export interface ParsedPlan {
  format: string;
  /** Which part of the file was taken as the tasks, in words. Only a Markdown plan leaves a choice. */
  structure?: string;
  tasks: Task[];
  problems: Problem[];
  /** The plan's text outside its tasks, for use in prompts. */
  context: string;
  /** Whether task statuses are stored in the progress log rather than in the plan. */
  statusInLog: boolean;
  /** How a person marks a task done by hand, such as "tick its box". */
  howToMarkDone?: string;
  /** The ids of steps that are not tasks, which a new subtask must not take. */
  stepIds?: ReadonlySet<string>;
  /** Returns the documents with these statuses written in and every other byte unchanged. */
  mark(marks: readonly StatusChange[]): Documents;
  /** Returns the documents with a task added in the style of the existing tasks. */
  add(task: NewTask): Documents;
  /** Returns the documents with a clarification added to a task's text. */
  clarify(taskId: string, text: string): Documents;
}

/** Parses a plan, or returns undefined if the text is not in this format. */
export type PlanFormat = (documents: Documents, origin: PlanOrigin) => Promise<ParsedPlan | undefined>;

/** The format name given to a file that matches no plan format. */
export const NOT_A_PLAN = 'none';
export const MAX_NESTING = 32;

/** The result for a plan that cannot be parsed: no tasks, one problem, and edits that change nothing. */
export function unparsablePlan(format: string, documents: Documents, problem: Problem): ParsedPlan {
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
