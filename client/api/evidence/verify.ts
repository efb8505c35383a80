import { existsSync } from 'node:fs';
import { join } from 'node:path';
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
  /** `absent`: nothing of it is here, as in a clone. `incomplete`: files are gone that ralph did not prune. */
  state: 'intact' | 'pruned' | 'absent' | 'incomplete' | 'altered';
  problems: string[];
  /** The commit has since been put on another base, and its changes are no longer the very ones that were checked. */
  rebased: boolean;
}

export const isSound = ({ state }: EvidenceCheck): boolean => state !== 'altered' && state !== 'incomplete';

/** Follows the hashes from the commit to the manifest, and from there to every file and back to the commit's code. */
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
  // Retention takes every file.
  const pruned = PRUNED in found && gone.length === files.length;
  if (!pruned) altered.push(...added.map((path) => `${path} has been added`));

  const changes = landing?.parent ? await changesBetween(git, landing.parent, landing.commit) : undefined;
  const hashes = changes && hashChanges(changes, manifest.plan.files);
  const sameCode = !hashes || hashes.changesHash === manifest.changesHash;
  const paths = changes?.map(({ path }) => path).filter((path) => !manifest.plan.files.includes(path)) ?? [];
  // Only a new base that has itself changed those files explains a difference.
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
  if (!sameCode && !rebased) altered.push('the commit does not hold the code that was checked');
  if (landing && manifest.taskIds.join() !== taskIds.join()) altered.push('the commit names other tasks');

  const state =
    altered.length > 0 ? 'altered' : pruned ? 'pruned' : gone.length > 0 ? 'incomplete' : 'intact';
  return { ...common, state, rebased, manifest, problems: [...altered, ...(pruned ? [] : gone)] };
}
