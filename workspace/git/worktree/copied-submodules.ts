// A submodule's remote may be out of reach, or may not have a commit that the user has yet to push. A worktree then
// gets the submodules as the user has them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GITLINK, parseEntries } from '../changes.ts';
import { Git } from '../git.ts';
import { isRealFolder } from '../special-files/links.ts';
import { SubmoduleCheckout } from '../special-files/submodules.ts';
import type { Worktree } from './worktree.ts';

/**
 * Checks out each submodule that the user has checked out, from the user's copy. The others stay empty, as they are
 * for the user. Returns whether that worked. `root` is the user's checkout.
 */
export async function copySubmodules(root: string, { git, dir, excludesFile }: Worktree): Promise<boolean> {
  const checkOutIn = async (parent: Git, folder: string): Promise<boolean> => {
    for (const [name, { mode, blob }] of parseEntries(await parent.list(['ls-files', '--stage', '-z']))) {
      const path = join(folder, name);
      if (mode !== GITLINK || !isRealFolder(dir, path)) continue;
      const source = join(root, path);
      const checkout = new SubmoduleCheckout(join(dir, path), excludesFile);
      if (!existsSync(join(source, '.git')) && !checkout.checkedOut) continue;
      if (!(await checkout.checkOutFrom(source, blob))) return false;
      if (!(await checkOutIn(new Git(checkout.dir, ['core.fsmonitor=false']), path))) return false;
    }
    return true;
  };
  return checkOutIn(git, '');
}
