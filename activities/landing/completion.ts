import type { StatusChange, Task } from '../../domain/plan/task.ts';
import { checksMarkdown } from '../../workspace/formatters/style.ts';
import { filesIn } from '../../workspace/git/project-files.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import { logCompletion } from '../../workspace/plan/progress.ts';
import { type Plan, requireRecorded } from '../../workspace/plan/read.ts';
import type { Job } from '../context.ts';

/** The plan's documents with the tasks marked as done and logged. */
export async function withCompletion(
  { run: { plans, spec }, slot }: Job,
  plan: Plan,
  tasks: readonly Task[],
  marks: StatusChange[],
  progressNote: string | undefined,
): Promise<Documents> {
  // If git ignores the plan, an earlier try of this landing may have marked it already.
  if (tasks.every(({ status }) => status === 'done')) return plan.documents;
  const marked = plan.mark(marks);
  const markdown = spec.files.progress.path.endsWith('.md')
    ? { isChecked: await checksMarkdown(filesIn(slot.worktree.dir), spec.project) }
    : undefined;
  const progress = logCompletion(marked.progress, plan.statusInLog ? [] : tasks, progressNote, markdown);
  const documents = { ...marked, progress };
  requireRecorded(plan, await plans.parse(documents), marks, spec.files.plan.path);
  return documents;
}
