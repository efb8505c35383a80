export type PlanStatus = 'todo' | 'done' | 'skipped' | 'blocked';

/** One task, whatever format its plan was written in. */
export interface Task {
  id: string;
  title: string;
  status: PlanStatus;
  /** Where the task starts in the plan file. */
  line: number;
  /** The plan says that work on it has begun, so it goes first. */
  started: boolean;
  /** Lower goes first. */
  priority: number;
  /** Its size, for `--budget`. */
  points: number;
  /** It waits for every task of an earlier stage: a spec-kit phase, or a ralphy group. */
  stage: number | null;
  /** The plan says that it may run beside others. */
  parallel: boolean;
  /** The plan leaves it out unless asked, so it reads as skipped. */
  optional: boolean;
  /** The headings that it stands under. */
  section: string;
  dependsOn: string[];
  parentId: string | null;
  /** The task's own check: a shell command. */
  verify: string | null;
  description: string;
  acceptance: string[];
  constraints: string[];
  /** Files that the author points to. */
  context: string[];
  /** Files that the author expects it to change. */
  files: string[];
  /** Why the plan calls the task blocked. */
  blocker: string | null;
  documentationOnly: boolean;
  /** The crew role that is to build it. */
  crew: string | null;
}

export const NORMAL_PRIORITY = 2;
export const USUAL_POINTS = 2;

export function newTask(fields: Pick<Task, 'id' | 'title' | 'line'> & Partial<Task>): Task {
  return {
    status: 'todo',
    started: false,
    priority: NORMAL_PRIORITY,
    points: USUAL_POINTS,
    stage: null,
    parallel: false,
    optional: false,
    section: '',
    dependsOn: [],
    parentId: null,
    verify: null,
    description: '',
    acceptance: [],
    constraints: [],
    context: [],
    files: [],
    blocker: null,
    documentationOnly: false,
    crew: null,
    ...fields,
  };
}

export function isSettled(task: Pick<Task, 'status'>): boolean {
  return task.status === 'done' || task.status === 'skipped';
}

/** A change of status, to be written into the plan. */
export interface StatusChange {
  taskId: string;
  status: PlanStatus;
}

/** A change that the run makes to the plan between attempts. */
export type PlanEdit =
  | StatusChange
  | { taskId: string; parts: { title: string; notes: string }[] }
  | { taskId: string; clarification: string };

export interface Problem {
  severity: 'error' | 'warning';
  line: number;
  message: string;
}

export function errorAt(line: number, message: string): Problem {
  return { severity: 'error', line, message };
}

export function warningAt(line: number, message: string): Problem {
  return { severity: 'warning', line, message };
}
