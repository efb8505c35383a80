import { basename } from 'node:path';
import type { Task } from '../../domain/plan/task.ts';
import { oneLine } from '../../domain/text.ts';
import { appendLines } from './source.ts';

export function timestamp(now: Date): string {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace('T', ' ');
}

/** The note is the agent's, so it is labelled, and never begins a line, where it could pass for a status. */
export function logCompletion(log: string | null, tasks: readonly Task[], note: string | undefined): string {
  const lines = tasks.map(
    ({ id, title }) => `- [${timestamp(new Date())}] Completed: ${id} - ${oneLine(title)}`,
  );
  return appendLines(log ?? '# Progress\n\n', [...lines, ...(note ? [`  The agent's note: ${note}`] : [])]);
}

const LOG_HEADING = /^\uFEFF?Progress of (.+)/;

/** How a new `progress.txt` begins. Plans may share a folder, and by custom the log there is PRD.md's. */
export function logHeading(plan: string): string {
  return /^prd\.md$/i.test(basename(plan)) ? '' : `Progress of ${basename(plan)}\n`;
}

/** The name of the plan that a log is for. */
export function planOfLog(log: string): string {
  return LOG_HEADING.exec(log)?.[1] ?? 'PRD.md';
}
