import type { Task } from '../../domain/task.ts';
import { oneLine } from '../../domain/text.ts';
import { appendLines } from './source.ts';

export function logCompletion(log: string | null, task: Task, note: string | undefined, now: Date): string {
  const time = now.toISOString().slice(0, 16).replace('T', ' ');
  const claim = note ? ` (the agent's note: ${note})` : '';
  return appendLines(log ?? '# Progress\n\n', [
    `- [${time}] Completed: ${task.id} - ${oneLine(task.title)}${claim}`,
  ]);
}
