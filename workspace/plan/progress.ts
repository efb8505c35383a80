import type { Task } from '../../domain/task.ts';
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
