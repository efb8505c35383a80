// Refuses work that git would store without the filter that the project asks for, such as git-crypt's encryption.
import { type Failure, failure } from '../../../domain/attempt/failure.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import type { Change } from '../../../workspace/git/changes.ts';
import { filtersOf, mentionsEncryption } from '../../../workspace/git/filters/drivers.ts';
import { undoExposure } from '../../../workspace/git/filters/exposure.ts';
import type { SlotContext } from '../../context.ts';

export interface FilterRefusal {
  failure: Failure;
  advice: string;
}

const named = (paths: readonly string[]): string => oneLine(listed(paths, 4));

/** Undoes the changes that would commit the clear text of an encrypted file. Call this before staging. */
export async function refuseExposure({ slot }: SlotContext): Promise<FilterRefusal | undefined> {
  const paths = await undoExposure(slot.worktree);
  if (paths.length === 0) return undefined;
  return {
    failure: failure('unusable_files', `${named(paths)} would put encrypted content into git as clear text`),
    advice:
      'That change has been undone. Keep encrypted files, and copies of them, at paths that .gitattributes encrypts. If the task needs one decrypted, report that you are blocked.',
  };
}

/**
 * Undoes the staged changes to files whose filter is not set up. In the user's own clone only a filter that encrypts
 * counts, because their own commits skip a missing filter too. A team's worker cannot know which filters the user has.
 */
export async function refuseUnfiltered(
  { run, slot }: SlotContext,
  changes: readonly Change[],
): Promise<FilterRefusal | undefined> {
  const { git, filters, staging } = slot.worktree;
  const deleted = changes.filter(({ kind }) => kind === 'deleted');
  // A file that was only moved, or made executable, keeps the blob that its filter once made.
  const kept = new Set(changes.map(({ before }) => before.blob));
  const written = changes.filter(({ after }) => after.mode.startsWith('100') && !kept.has(after.blob));
  const { names } = filters.record;
  const paths = written.map(({ path }) => path);
  const missing = [...(await filtersOf(git, paths))].filter(
    ([, filter]) => !names.includes(filter) && (run.remote || mentionsEncryption(filter)),
  );
  const [, filter] = missing[0] ?? [];
  if (!filter) return undefined;

  const refused = missing.map(([path]) => path);
  // A file that was both moved and edited must not end up deleted.
  const moved = await filtersOf(
    git,
    deleted.map(({ path }) => path),
  );
  await staging.revert(slot.claim.base, [...refused, ...moved.keys()]);
  const remedy = run.remote
    ? mentionsEncryption(filter)
      ? 'workers have no key, so run this task without --remote'
      : "set it up in each worker's global git settings"
    : 'unlock the repository first';
  return {
    failure: failure(
      'unusable_files',
      `${named(refused)} cannot be committed without the git filter ${oneLine(filter, 60)}: ${remedy}`,
    ),
    advice:
      'Your changes to those files have been undone, because their filter is not set up here. If the task needs such a change, report that you are blocked.',
  };
}
