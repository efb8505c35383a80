// To save an install, agents link `node_modules` or `.venv` to the user's checkout. Such a link is not work. If it
// stayed, set-up would take it for an install, and the next install would write through it into the user's copy.

import { readdirSync, readlinkSync, unlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from '../../domain/paths.ts';
import { type Change, SYMLINK } from '../../workspace/git/changes.ts';
import { ignoredAmong } from '../../workspace/git/excludes.ts';
import { diskPath } from '../../workspace/git/paths.ts';
import { statsOf } from '../../workspace/git/special-files/links.ts';
import type { SlotContext } from '../context.ts';

/**
 * Deletes the builder's links that lead out of the worktree from a path that git ignores, as a file or as a folder.
 * Returns those among them that were staged, and are now unstaged.
 */
export async function removeOutsideLinks(
  { run, slot }: SlotContext,
  changes: readonly Change[],
  ignored: readonly string[],
): Promise<string[]> {
  const { dir, git } = slot.worktree;
  const { copied, installed, built } = slot.state;
  const outsideTarget = (path: string): string | null => {
    if (!statsOf(dir, path)?.isSymbolicLink()) return null;
    const target = resolve(dir, dirname(path), readlinkSync(diskPath(dir, path)));
    return isWithin(dir, target) ? null : target;
  };
  const ours = new Set([...copied, ...installed, ...built]);
  const ignoredLinks = ignored.filter(
    (path) => !ours.has(path) && !path.endsWith('/') && outsideTarget(path),
  );
  // Package managers put links of their own in node_modules, so only links into the user's install count there.
  const packageLinks = ignored
    .filter((path) => path.endsWith('/') && basename(path) === 'node_modules')
    .flatMap((folder) =>
      readdirSync(diskPath(dir, folder), { withFileTypes: true }).flatMap((entry) =>
        entry.isSymbolicLink() ? join(folder, entry.name) : [],
      ),
    )
    .filter((path) => {
      const target = outsideTarget(path) ?? '';
      return !ours.has(path) && isWithin(run.checkout.root, target) && target.includes('/node_modules');
    });

  // A pattern such as `venv/` matches only a folder, so git has staged a link with that name.
  const added = changes.flatMap(({ kind, path, after }) =>
    kind === 'added' && after.mode === SYMLINK && outsideTarget(path) ? `${path}/` : [],
  );
  const staged = (added.length > 0 ? await ignoredAmong(run.git, added, '--no-index') : []).map((path) =>
    path.slice(0, -1),
  );
  if (staged.length > 0)
    await git.run(['update-index', '--force-remove', '-z', '--stdin'], { input: `${staged.join('\0')}\0` });

  const links = [...ignoredLinks, ...packageLinks, ...staged];
  for (const path of links) unlinkSync(diskPath(dir, path));
  // If a link had replaced something that set-up made, set-up must run again.
  if (links.some((link) => installed.some((path) => `${link}/`.startsWith(path)))) slot.save({ setups: {} });
  return staged;
}
