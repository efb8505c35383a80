import { listLandings } from '../../../workspace/git/commits/landings.ts';
import type { RunContext } from '../../context.ts';
import type { SyncResult } from '../../contract.ts';

/** Counts the run's own landings that its branch lost when it moved. A rebased or amended commit keeps its trailers. */
export async function droppedLandings(
  { git, spec }: RunContext,
  before: string | null,
  after: string | null,
): Promise<SyncResult['dropped']> {
  if (before === null || after === null || before === after) return undefined;
  const removed = await listLandings(git, [`${after}..${before}`]);
  if (removed.length === 0) return undefined;
  const added = new Set(
    (await listLandings(git, [`${before}..${after}`])).map(({ evidence }) => evidence?.name),
  );
  const dropped = removed.filter(
    ({ evidence }) => evidence?.name.startsWith(`${spec.runId}/`) && !added.has(evidence.name),
  );
  return { commits: dropped.length, tasks: dropped.flatMap(({ taskIds }) => taskIds).length };
}
