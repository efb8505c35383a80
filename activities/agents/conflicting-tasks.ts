import { type AttemptOrder, workRef } from '../../domain/attempt/attempt.ts';
import type { Task } from '../../domain/plan/task.ts';
import { shorten } from '../../domain/text.ts';
import { listLandings } from '../../workspace/git/landings.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import type { Desk } from '../context.ts';

const RIVALS_TOLD = 8;
const DESCRIPTION_CHARACTERS = 1500;

type Rival = Pick<Task, 'id' | 'title' | 'description' | 'acceptance' | 'verify'> & { commit: string };

/** The tasks that have landed since this one's work was begun; where files conflict, those that changed them. */
export async function rivalsOf({ run, slot }: Desk, { earlier, origin }: AttemptOrder): Promise<Rival[]> {
  const starts = await Promise.all(earlier.map((key) => resolveCommit(run.git, `${workRef(key)}^`)));
  const since = starts.find(Boolean);
  if (!since) return [];
  const { graph } = await run.planAt(origin);
  return (await listLandings(run.git, [origin, `^${since}`], slot.claim.conflicts))
    .flatMap(({ commit, taskIds }) =>
      taskIds
        .flatMap((id) => graph.byId.get(id) ?? [])
        .map(({ id, title, description, acceptance, verify }) => ({
          ...{ id, title, acceptance, verify },
          description: shorten(description, DESCRIPTION_CHARACTERS),
          commit: commit.slice(0, 10),
        })),
    )
    .slice(-RIVALS_TOLD);
}
