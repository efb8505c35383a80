import { type AttemptInput, workRef } from '../../../domain/attempt/attempt.ts';
import type { Task } from '../../../domain/plan/task.ts';
import { shorten } from '../../../domain/text.ts';
import { listLandings } from '../../../workspace/git/commits/landings.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import type { SlotContext } from '../../context.ts';

const MAX_TASKS_SHOWN = 8;
const DESCRIPTION_CHARACTERS = 1500;

type ConflictingTask = Pick<Task, 'id' | 'title' | 'description' | 'acceptance' | 'verify'> & {
  commit: string;
};

/**
 * The tasks that have landed since work on this task began. If files conflict, only the tasks that changed
 * those files.
 */
export async function conflictingTasksOf(
  { run, slot }: SlotContext,
  { earlier, origin }: AttemptInput,
): Promise<ConflictingTask[]> {
  const starts = await Promise.all(earlier.map((key) => resolveCommit(run.git, `${workRef(key)}^`)));
  const since = starts.find(Boolean);
  if (!since) return [];
  const { graph } = await run.planAt(origin);
  return (await listLandings(run.git, [origin, `^${since}`], slot.claim.conflicts))
    .flatMap(({ commit, taskIds }) =>
      taskIds
        .flatMap((id) => graph.byId.get(id) ?? [])
        .map(({ id, title, description, acceptance, verify }) => ({
          id,
          title,
          acceptance,
          verify,
          description: shorten(description, DESCRIPTION_CHARACTERS),
          commit: commit.slice(0, 10),
        })),
    )
    .slice(-MAX_TASKS_SHOWN);
}
