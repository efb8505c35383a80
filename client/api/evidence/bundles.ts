import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { UserError } from '../../../domain/errors.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import type { LandedCommit } from '../../../workspace/git/commits/landings.ts';
import { foldersUp, namesIn } from '../../../workspace/paths.ts';
import { normalizeText } from '../../../workspace/plan/identity.ts';
import { allLandings } from '../../../workspace/store/all-landings.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { readManifestIn } from '../../../workspace/store/run-files/task-proofs.ts';

/** The evidence of one attempt. The folder may have been deleted. */
export interface EvidenceBundle {
  name: string;
  folder: string;
  taskIds: string[];
  /**
   * The manifest's expected hash, from the commit's trailer or, if the attempt did not land, from its result
   * file.
   */
  hash: string | undefined;
  landing: LandedCommit | undefined;
}

export function readJson<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.parse(JSON.parse(readIfPresent(file)?.toString() ?? ''));
  } catch {
    // Callers report an unreadable file as missing or altered.
    return undefined;
  }
}

export const readManifest = ({ folder }: EvidenceBundle): Evidence | undefined => readManifestIn(folder);

const resultSchema = z.object({ taskId: z.string(), evidence: z.string() });

/**
 * The evidence of every attempt that landed or has a result file, oldest first. Works without the engine, and
 * without any run in this RALPH_HOME.
 */
export async function listBundles(checkout: Checkout, cwd: string): Promise<EvidenceBundle[]> {
  const spec = checkout.spec.read();
  const projects = [...foldersUp(cwd, checkout.root), join(checkout.root, spec?.project ?? '')];
  const histories = [...new Set(projects.map((project) => join(project, '.ralph/history')))];
  const folderOf = (name: string): string =>
    histories.map((history) => join(history, name)).find(existsSync) ?? join(histories.at(-1) ?? '', name);

  const landings = await allLandings(checkout, ['HEAD', ...(spec ? [`refs/heads/${spec.branch}`] : [])]);
  const landed = landings.flatMap((landing): EvidenceBundle[] => {
    const { evidence, taskIds } = landing;
    return evidence ? [{ ...evidence, folder: folderOf(evidence.name), taskIds, landing }] : [];
  });
  const unlanded = histories.flatMap((history) =>
    namesIn(history).flatMap((run) =>
      namesIn(join(history, run)).flatMap((attempt): EvidenceBundle[] => {
        const folder = join(history, run, attempt);
        const result = readJson(join(folder, 'result.json'), resultSchema);
        const name = relative(history, folder);
        return result
          ? [{ name, folder, taskIds: [result.taskId], hash: result.evidence, landing: undefined }]
          : [];
      }),
    ),
  );
  return [...landed, ...unlanded].sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

/** Selects the bundles of the task, commit or attempt that `wanted` names. Throws if there are none. */
export function pickBundles(
  bundles: readonly EvidenceBundle[],
  wanted: string | undefined,
  titles: ReadonlyMap<string, string>,
): EvidenceBundle[] {
  const isTask = (id: string): boolean =>
    [id, titles.get(id) ?? id].map(normalizeText).includes(normalizeText(wanted ?? ''));
  const ofTask = bundles.filter(({ taskIds }) => wanted === undefined || taskIds.some(isTask));
  const others = bundles.filter(
    ({ name, landing }) =>
      `/${name}`.endsWith(`/${wanted}`) ||
      ((wanted?.length ?? 0) >= 7 && landing?.commit.startsWith(wanted ?? '')),
  );
  const picked = ofTask.length > 0 ? ofTask : others;
  if (picked.length > 0) return picked;
  const ids = [...new Set(bundles.flatMap(({ taskIds }) => taskIds))];
  throw wanted === undefined || ids.length === 0
    ? new UserError('No attempt has been made in this checkout.', 'Start one with `ralph run`.')
    : new UserError(`There is no evidence for ${oneLine(wanted)}.`, `There is evidence for ${listed(ids)}.`);
}
