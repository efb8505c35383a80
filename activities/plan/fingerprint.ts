import type { TaskGraph } from '../../domain/plan/graph.ts';
import type { Task } from '../../domain/plan/task.ts';
import { digest } from '../../workspace/store/digest.ts';

/** A hash of the work that a task asks for. It does not change with the task's status. */
export function fingerprint(
  { parts }: TaskGraph,
  { id, title, description, acceptance, constraints, verify }: Task,
): string {
  const what = [title, ...(parts.get(id) ?? [])].join('\n');
  return `${digest(what, 8)}.${digest(JSON.stringify([description, acceptance, constraints, verify]), 8)}`;
}
