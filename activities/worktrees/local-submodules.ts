// A submodule's remote may be out of reach, or may not have a commit that the user has yet to push. A worktree then
// gets the submodules as the user has them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GITLINK, parseEntries } from '../../workspace/git/changes.ts';
import { Git } from '../../workspace/git/git.ts';
import { isRealFolder } from '../../workspace/git/special-files/links.ts';
import { SubmoduleCheckout } from '../../workspace/git/special-files/submodules.ts';
import type { SlotContext } from '../context.ts';

/**
 * Checks out each submodule that the user has checked out, from the user's copy. The others stay empty, as they are
 * for the user. Returns whether that worked. A team's worker has no such copies.
 */
export async function checkOutLocalSubmodules({ run, slot }: SlotContext): Promise<boolean> {
  const { git, dir, excludesFile } = slot.worktree;
  const checkOutIn = async (parent: Git, folder: string): Promise<boolean> => {
    for (const [name, { mode, blob }] of parseEntries(await parent.list(['ls-files', '--stage', '-z']))) {
      const path = join(folder, name);
      if (mode !== GITLINK || !isRealFolder(dir, path)) continue;
      const source = join(run.checkout.root, path);
      const checkout = new SubmoduleCheckout(join(dir, path), excludesFile);
      if (!existsSync(join(source, '.git')) && !checkout.checkedOut) continue;
      if (!(await checkout.checkOutFrom(source, blob))) return false;
      if (!(await checkOutIn(new Git(checkout.dir, ['core.fsmonitor=false']), path))) return false;
    }
    return true;
  };
  if (run.remote || !(await checkOutIn(git, ''))) return false;
  run.journal.append('local-submodules', {
    event: 'warning',
    type: 'setup',
    message:
      'git cannot fetch all the submodules, so agents and checks get only those that you have checked out.',
  });
  return true;
}
