import { UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { requireNoNewSecrets } from '../secrets/contents.ts';
import { mask } from '../secrets/mask.ts';
import { fullDisk } from '../store/disk.ts';
import { withScratchFile } from '../store/scratch.ts';
import { type ConfigEntry, configValue, readConfig } from './config.ts';
import type { Git } from './git.ts';

/** The options that make `git commit-tree` sign when `git commit` would. It does not read commit.gpgSign itself. */
export function signingOptions(config: readonly ConfigEntry[]): string[] {
  return /^(?:true|yes|on|[1-9]\d*)$/i.test(configValue(config, 'commit.gpgsign') ?? '') ? ['-S'] : [];
}

/** The error for a failure of `git commit-tree`, which no agent could fix. */
export function commitError(stderr: string): UserError {
  return new UserError(
    `git cannot make or sign a commit: ${oneLine(mask(stderr), 400)}`,
    'Unlock your signing key, or make `git commit` work without a prompt in another way. Then run `ralph run`.',
  );
}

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
    const options = [...(parent ? ['-p', parent] : []), ...signingOptions(await readConfig(git))];
    const made = await git.attempt(['commit-tree', ...options, tree], { input: `${mask(message)}\n` });
    if (!made.ok) throw fullDisk([git.cwd]) || commitError(made.stderr);
    return made.stdout.toString().trim();
  });
}
