import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isWithinAny } from '../../../domain/paths.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { type Git, literal } from '../../../workspace/git/git.ts';
import { sha256 } from '../../../workspace/store/digest.ts';
import {
  hashBundle,
  hashChanges,
  MANIFEST,
  PRUNED,
} from '../../../workspace/store/run-files/evidence-bundle.ts';
import { type EvidenceBundle, readManifest } from './bundles.ts';

export interface EvidenceCheck {
  name: string;
  taskIds: string[];
  commit: string | null;
  /**
   * `absent`: the evidence is not on this machine, as in a fresh clone. `incomplete`: files are missing that
   * ralph did not prune.
   */
  state: 'intact' | 'pruned' | 'absent' | 'incomplete' | 'altered';
  problems: string[];
  /** True if the commit was later rebased, so that its diff is no longer exactly the one that was checked. */
  rebased: boolean;
}

export const isSound = ({ state }: EvidenceCheck): boolean => state !== 'altered' && state !== 'incomplete';

/**
 * Verifies the chain of hashes: the commit names the manifest, and the manifest names every evidence file and
 * the commit's changes.
 */
export async function verifyBundle(
  git: Git,
  bundle: EvidenceBundle,
): Promise<EvidenceCheck & { manifest?: Evidence }> {
  const { name, folder, taskIds, landing, hash } = bundle;
  const common = { name, taskIds, commit: landing?.commit ?? null, rebased: false };
  const bytes = readIfPresent(join(folder, MANIFEST));
  const manifest = readManifest(bundle);
  if (!bytes)
    return existsSync(folder)
      ? { ...common, state: 'incomplete', problems: [`${MANIFEST} is missing`] }
      : { ...common, state: 'absent', problems: [] };
  if (!manifest || sha256(bytes) !== hash)
    return { ...common, state: 'altered', problems: [`${MANIFEST} is altered`] };

  const found = hashBundle(folder);
  const files = Object.entries(manifest.files);
  const altered = files
    .filter(([path, expected]) => path in found && found[path] !== expected)
    .map(([path]) => `${path} is altered`);
  const gone = files.filter(([path]) => !(path in found)).map(([path]) => `${path} is missing`);
  const added = Object.keys(found).filter((path) => !(path in manifest.files) && path !== PRUNED);
  // Pruning deletes all of a bundle's files, so a bundle that has only lost some was not pruned.
  const pruned = PRUNED in found && gone.length === files.length;
  if (!pruned) altered.push(...added.map((path) => `${path} has been added`));

  const changes = landing?.parent ? await changesBetween(git, landing.parent, landing.commit) : undefined;
  const hashes = changes && hashChanges(changes, manifest.plan.files);
  const sameCode = !hashes || hashes.changesHash === manifest.changesHash;
  const paths =
    changes?.map(({ path }) => path).filter((path) => !isWithinAny(manifest.plan.files, path)) ?? [];
  // A rebase explains a different diff only if the new base changed the same files.
  const rebased =
    !sameCode &&
    hashes.pathsHash === manifest.pathsHash &&
    !(
      await git.attempt([
        'diff-tree',
        '--quiet',
        '-r',
        manifest.trees.base,
        landing?.parent ?? '',
        '--',
        ...paths.map(literal),
      ])
    ).ok;
  if (!sameCode && !rebased) altered.push('the commit does not contain the code that was checked');
  if (landing && manifest.taskIds.join() !== taskIds.join()) altered.push('the commit names other tasks');

  const state =
    altered.length > 0 ? 'altered' : pruned ? 'pruned' : gone.length > 0 ? 'incomplete' : 'intact';
  return { ...common, state, rebased, manifest, problems: [...altered, ...(pruned ? [] : gone)] };
}
