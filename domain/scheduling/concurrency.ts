import { isWithin } from '../paths.ts';
import { type TaskGraph, waitsFor } from '../plan/graph.ts';
import type { Task } from '../plan/task.ts';
import { isDocumentation } from '../verification/test-guard/layout.ts';
import { plannedOrder } from './ready-tasks.ts';

const FILES_LINE = /^[\s*_-]*(?:files?|create|modify|edit|touches)[*_]*:.*$/gim;
const PATH = /`([^`\s]+\.\w+)(?::[\d-]+)?`|(?<![\w/:.])([\w.@-]+(?:\/[\w.@-]+)+\.\w+)/g;
const BARE_NAME = /(?<![\w/:.])[\w@-][\w./@-]*(?:\.[a-z]\w*|\/)(?![\w/])/gi;

/** The files and folders that a task says it will change. Documents that it only has to read are left out. */
function declaredFiles({ title, description, context, files }: Task): string[] {
  const lines = description.match(FILES_LINE)?.join('\n') ?? '';
  return [
    ...files,
    ...context.filter((path) => !isDocumentation(path)),
    ...[...title.matchAll(PATH)].map(([, quoted, bare]) => quoted ?? bare ?? ''),
    ...(lines.slice(0, 10_000).match(BARE_NAME) ?? []),
  ].map((path) => path.replace(/^\.\/|\/$/g, ''));
}

/** For each open task, the total points of the longest chain of open tasks that begins with it. */
export function remainingPaths(graph: TaskGraph): Map<string, number> {
  const longest = new Map<string, number>();
  for (const task of plannedOrder(graph).reverse()) {
    const length = task.points + (longest.get(task.id) ?? 0);
    longest.set(task.id, length);
    for (const id of waitsFor(graph, task)) longest.set(id, Math.max(longest.get(id) ?? 0, length));
  }
  return longest;
}

/** What a task's earlier conflicts have shown: whether it must run alone, and which files conflicted. */
export interface ConflictHistory {
  alone: boolean;
  files: readonly string[];
}

/** Tracks the running tasks, and decides which other tasks may run at the same time. */
export class RunningTasks {
  private readonly files: string[] = [];
  private size = 0;
  private closed = false;
  /** Whether the plan marks any task as parallel. If so, the unmarked tasks run alone. */
  readonly hinted: boolean;

  constructor(
    graph: TaskGraph,
    private readonly conflictHistory: ReadonlyMap<string, ConflictHistory>,
  ) {
    this.hinted = graph.tasks.some(({ parallel }) => parallel);
  }

  runsAlone({ id, parallel }: Task): boolean {
    return (this.hinted && !parallel) || !!this.conflictHistory.get(id)?.alone;
  }

  private filesOf(task: Task): string[] {
    return [...declaredFiles(task), ...(this.conflictHistory.get(task.id)?.files ?? [])];
  }

  admits(task: Task): boolean {
    if (this.size === 0) return true;
    if (this.closed || this.runsAlone(task)) return false;
    return !this.filesOf(task).some((a) => this.files.some((b) => isWithin(a, b) || isWithin(b, a)));
  }

  add(task: Task): void {
    this.size++;
    this.closed ||= this.runsAlone(task);
    this.files.push(...this.filesOf(task));
  }
}
