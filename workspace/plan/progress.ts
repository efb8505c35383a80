import { basename } from 'node:path';
import type { Task } from '../../domain/plan/task.ts';
import { oneLine } from '../../domain/text.ts';
import { mask } from '../secrets/mask.ts';
import { appendLines } from './text-edits.ts';

export function timestamp(now: Date): string {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace('T', ' ');
}

/**
 * Appends completed tasks to the progress log. The agent's note is labelled and never starts a line, so that
 * it cannot be parsed as a status.
 */
export function logCompletion(log: string | null, tasks: readonly Task[], note: string | undefined): string {
  const lines = tasks.map(
    ({ id, title }) => `- [${timestamp(new Date())}] Completed: ${id} - ${oneLine(mask(title))}`,
  );
  return appendLines(log ?? '# Progress\n\n', [...lines, ...(note ? [`  The agent's note: ${note}`] : [])]);
}

const LOG_HEADING = /^\uFEFF?Progress of (.+)/;

/**
 * The first line of a new `progress.txt`, which names its plan because plans may share a folder. By
 * convention a log without this line belongs to PRD.md.
 */
export function logHeading(plan: string): string {
  return /^prd\.md$/i.test(basename(plan)) ? '' : `Progress of ${basename(plan)}\n`;
}

/** The file name of the plan that a log belongs to. */
export function planOfLog(log: string): string {
  return LOG_HEADING.exec(log)?.[1] ?? 'PRD.md';
}
