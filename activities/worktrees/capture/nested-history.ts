import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Change } from '../../../workspace/git/changes.ts';
import { diskPath } from '../../../workspace/git/paths.ts';
import { statsOf } from '../../../workspace/git/special-files/links.ts';
import type { SlotContext } from '../../context.ts';

/**
 * Moves the `.git` of each nested repository whose files were staged out of the worktree. There it would be deleted
 * with its history, or make a later agent's git commands act on the wrong repository.
 */
export function moveNestedHistories({ run, slot }: SlotContext, changes: readonly Change[]): void {
  const { owner } = slot.claim;
  const { dir } = slot.worktree;
  const folders = new Set<string>();
  for (const { path } of changes.filter(({ kind }) => kind !== 'deleted'))
    for (let folder = dirname(path); folder !== '.' && !folders.has(folder); folder = dirname(folder))
      folders.add(folder);

  for (const folder of folders) {
    const gitPath = join(folder, '.git');
    const stats = statsOf(dir, gitPath);
    if (!stats) continue;
    if (!stats.isDirectory()) {
      rmSync(diskPath(dir, gitPath));
      continue;
    }
    const kept = run.checkout.privatePath('nested-repositories', owner, `${folder}.git`);
    mkdirSync(dirname(kept), { recursive: true, mode: 0o700 });
    rmSync(kept, { recursive: true, force: true });
    renameSync(diskPath(dir, gitPath), kept);
    run.journal.append(`${owner}/nested/${folder}`, {
      event: 'notice',
      message: `${folder} was a git repository of its own. Its files are part of the work, and its history is in ${kept}.`,
    });
  }
}
