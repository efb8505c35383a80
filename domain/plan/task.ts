export type PlanStatus = 'todo' | 'done' | 'skipped' | 'blocked';

/** A task, independent of the plan's file format. */
export interface Task {
  id: string;
  title: string;
  /** The title for a commit's subject, if the plan's title also holds a label such as `S1` or a check. */
  shortTitle?: string;
  status: PlanStatus;
  /** Where the task starts in the plan file. */
  line: number;
  /** The name of the task's file, if the plan is a folder. */
  file?: string;
  /** The plan marks the task as in progress, so it is scheduled first. */
  started: boolean;
  /** Lower numbers are scheduled first. */
  priority: number;
  /** The task's size, counted against `--budget`. */
  points: number;
  /** The task's phase or ralphy group, counted from 1. A task waits for every task of an earlier stage. */
  stage: number | null;
  /** The plan says that the task may run in parallel with others. */
  parallel: boolean;
  /** The plan marks the task as optional. It counts as skipped unless the user asks for it. */
  optional: boolean;
  /** The headings above the task. */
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
  /** Files that the author expects the task to change. */
  files: string[];
  /** The reason that the plan gives for a blocked task. */
  blocker: string | null;
  /** No agent starts the task, because it is meant for a person or is a placeholder. It is blocked while open. */
  needsPerson?: 'manual' | 'placeholder';
  documentationOnly: boolean;
  /** The crew role that builds the task. */
  crew: string | null;
}

export const NORMAL_PRIORITY = 2;
export const DEFAULT_POINTS = 2;

export function newTask(fields: Pick<Task, 'id' | 'title' | 'line'> & Partial<Task>): Task {
  return {
    status: 'todo',
    started: false,
    priority: NORMAL_PRIORITY,
    points: DEFAULT_POINTS,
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

/** A task is settled when it needs no more work: it is done or skipped. */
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
  | { taskId: string; clarification: string }
  /** `taskId` is the id that the new task is expected to get. */
  | {
      taskId: string;
      add: { title: string; id?: string; notes?: string; verify?: string; dependsOn?: string[] };
    }
  /** The only edit that applies to a done task. */
  | { taskId: string; reopen: true };

export interface Problem {
  severity: 'error' | 'warning';
  line: number;
  /** The name of the file that has the line, if the plan is a folder. */
  file?: string;
  message: string;
  /** The warning is advice on wording, which `ralph validate` shows and a run does not. */
  style?: true;
}

/** A place in a plan: a line, or the start of a task or problem. */
type PlanPlace = number | Pick<Task, 'line' | 'file'>;

function placeFields(place: PlanPlace): Pick<Task, 'line' | 'file'> {
  return typeof place === 'number'
    ? { line: place }
    : { line: place.line, ...(place.file && { file: place.file }) };
}

/** Names a place as `path:line`. `plan` is the path of the plan's file or folder. */
export function placeIn(plan: string, { file, line }: Pick<Task, 'line' | 'file'>): string {
  return `${file ? `${plan}/${file}` : plan}:${line}`;
}

/** Says where a task is, as "on line 3", or "in NAME" if the plan is a folder. */
export function whereIs({ file, line }: Pick<Task, 'line' | 'file'>): string {
  return file ? `in ${file}` : `on line ${line}`;
}

export function errorAt(place: PlanPlace, message: string): Problem {
  return { severity: 'error', ...placeFields(place), message };
}

export function warningAt(place: PlanPlace, message: string): Problem {
  return { severity: 'warning', ...placeFields(place), message };
}
