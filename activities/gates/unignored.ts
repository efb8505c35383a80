import { basename } from 'node:path';
import { listed } from '../../domain/text.ts';
import { addLocalRules, exactPattern, ignoredAmong } from '../../workspace/git/excludes.ts';
import { Git } from '../../workspace/git/git.ts';
import { ignoredIn } from '../../workspace/sandbox/redirect/checkout.ts';
import { isSecretFileName } from '../../workspace/secrets/project.ts';
import type { Gate } from './gate.ts';

/**
 * Asks for a review of work after which git would no longer ignore a file of secrets. The user's own copy of that
 * file stays ignored in any case, so that their next `git add` cannot commit it.
 */
export const unignoredSecrets: Gate = {
  name: 'ignore rules',
  async inspect({ run, slot: { worktree, state }, files }) {
    if (!files.some(({ path }) => basename(path) === '.gitignore')) return [];
    const paths = [...new Set([...ignoredIn(run.checkout.root), ...state.copied])].filter((path) =>
      isSecretFileName(basename(path)),
    );
    // ralph's own git commands in a worktree ignore more than the user's do.
    const git = new Git(worktree.dir, [], [`--git-dir=${worktree.gitDir}`, `--work-tree=${worktree.dir}`]);
    const [before, after] = await Promise.all([
      ignoredAmong(run.git, paths, '--no-index'),
      ignoredAmong(git, paths, '--no-index'),
    ]);
    const exposed = before.filter((path) => !after.includes(path));
    if (exposed.length === 0) return [];
    await addLocalRules(run.git, 'exclude', exposed.map(exactPattern));
    return [
      {
        effect: 'review',
        message: `.gitignore no longer ignores ${listed(exposed, 4)}, which may hold secrets`,
      },
    ];
  },
};
