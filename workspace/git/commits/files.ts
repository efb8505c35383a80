import { requireNoNewSecrets } from '../../secrets/contents.ts';
import { mask } from '../../secrets/mask.ts';
import { withScratchFile } from '../../store/scratch.ts';
import { readConfig } from '../config.ts';
import type { Git } from '../git.ts';
import { createCommit } from './create.ts';

/**
 * Commits the tree of `from` with the given files replaced (or deleted, if null), without touching any index or working tree.
 * Returns `parent` if the commit would change nothing. These commits pass no gate, so a new secret is refused here.
 */
export async function commitFiles(
  git: Git,
  parent: string | null,
  files: ReadonlyMap<string, string | null>,
  message: string,
  from = parent,
): Promise<string> {
  await requireNoNewSecrets(git, from, files);
  return withScratchFile(async (index) => {
    const env = { GIT_INDEX_FILE: index };
    await git.run(['read-tree', from ?? '--empty'], { env });
    for (const [path, text] of files) {
      if (text === null) {
        await git.run(['update-index', '--force-remove', '--', path], { env });
        continue;
      }
      const blob = await git.run(['hash-object', '-w', '--stdin', `--path=${path}`], { input: text });
      await git.run(['update-index', '--add', '--cacheinfo', '100644', blob, path], { env });
    }
    const tree = await git.run(['write-tree'], { env });
    if (parent && tree === (await git.run(['rev-parse', `${parent}^{tree}`]))) return parent;
    return createCommit(git, await readConfig(git), { tree, parent, message: `${mask(message)}\n` });
  });
}
