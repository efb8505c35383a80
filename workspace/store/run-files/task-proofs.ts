import { join } from 'node:path';
import type { TaskSummary } from '../../../domain/run/snapshot.ts';
import { type Evidence, evidenceSchema } from '../../../domain/verification/evidence.ts';
import { readIfPresent } from '../../files.ts';
import type { LandedCommit } from '../../git/commits/landings.ts';
import { sha256 } from '../digest.ts';
import { MANIFEST } from './evidence-bundle.ts';

/** An attempt's manifest. Undefined if it is missing or invalid or, with `hash`, if it has another hash. */
export function readManifestIn(folder: string, hash?: string): Evidence | undefined {
  try {
    const bytes = readIfPresent(join(folder, MANIFEST));
    if (!bytes || (hash !== undefined && sha256(bytes) !== hash)) return undefined;
    return evidenceSchema.parse(JSON.parse(bytes.toString()));
  } catch {
    // `ralph evidence verify` reports a damaged manifest. Other readers do without it.
    return undefined;
  }
}

/** What a manifest records about one landed task. The manifests of release 0.1.0 have no such record. */
export function proofIn(
  manifest: Evidence | undefined,
  taskId: string,
): Pick<TaskSummary, 'proof' | 'criteria' | 'unfinished'> | undefined {
  const task = manifest?.tasks?.find((one) => one.taskId === taskId);
  return task && { proof: task.proof, criteria: task.criteria, unfinished: manifest?.unfinished ?? null };
}

/**
 * Gives each done task its newest commit in `landings`, with its proof and attempt count. They come from the
 * commit's manifest in `history` or, without one, from the commit's trailers.
 */
export function withLandings(
  tasks: readonly TaskSummary[],
  landings: readonly LandedCommit[],
  history: string,
): TaskSummary[] {
  const newest = new Map(landings.toReversed().flatMap((one) => one.taskIds.map((id) => [id, one] as const)));
  return tasks.map((task) => {
    const landing = task.status === 'done' && newest.get(task.id);
    if (!landing) return task;
    const { evidence, proof, taskIds } = landing;
    const manifest = evidence && readManifestIn(join(history, evidence.name), evidence.hash);
    const attempts = taskIds[0] === task.id ? Number(/\d+$/.exec(evidence?.name ?? '1')) : 1;
    return { ...task, proof, attempts, commit: landing.commit, ...proofIn(manifest, task.id) };
  });
}
