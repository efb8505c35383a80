// Work that a builder has put where it cannot land. It is saved under a ref of its own, and the user is told.
import { cpSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { listed, oneLine } from '../../../domain/text.ts';
import type { Change } from '../../../workspace/git/changes.ts';
import { literal } from '../../../workspace/git/git.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import { withScratchFile } from '../../../workspace/store/scratch.ts';
import type { SlotContext } from '../../context.ts';
import { listIgnoredSource } from '../ignored-files.ts';

async function keep({ run, slot }: SlotContext, suffix: string, commit: string, what: string): Promise<void> {
  const ref = `${slot.claim.ref}-${suffix}`;
  await updateOwnRef(run.git, ref, commit);
  run.journal.append(ref, {
    event: 'warning',
    type: 'work',
    message: `${what} That work is kept under ${ref}.`,
  });
}

/** Saves stashes, and branches that the builder has left. They would be deleted with the private repository. */
export async function keepStashes(context: SlotContext): Promise<void> {
  const { ref, base } = context.slot.claim;
  const { privateRepository } = context.slot.worktree;
  for (const commit of ref ? privateRepository.commitsSetAside() : [])
    if (await privateRepository.export(commit, base))
      await keep(
        context,
        `stash-${commit.slice(0, 7)}`,
        commit,
        'The agent left work in a stash or on another branch.',
      );
}

/**
 * Removes the worktrees that the builder added inside its own, each of which would land as a second copy of the
 * project. Returns whether there was one. The files must have been staged.
 */
export async function removeInnerWorktrees(
  context: SlotContext,
  changes: readonly Change[],
): Promise<boolean> {
  const { run, slot } = context;
  const { git, dir, privateRepository } = slot.worktree;
  const folders = privateRepository
    .addedWorktrees()
    .map((folder) => relative(dir, folder))
    .filter((folder) => changes.some(({ kind, path }) => kind === 'added' && path.startsWith(`${folder}/`)));
  for (const [index, folder] of folders.entries()) {
    const tree = await git.run(['write-tree', `--prefix=${folder}/`]);
    const commit = await looseCommit(run.git, tree, slot.claim.base, `Unlanded work in ${folder}`);
    const what = `The agent added the git worktree ${oneLine(folder)}, whose files cannot land.`;
    await keep(context, `worktree-${index + 1}`, commit, what);
    await git.run(['rm', '-r', '--cached', '--force', '--quiet', '--', literal(folder)]);
    rmSync(join(dir, folder), { recursive: true, force: true });
  }
  return folders.length > 0;
}

/** Saves the source files that the builder wrote under a path that git ignores. The other files must have been staged. */
export async function keepIgnoredSource(context: SlotContext, ignored: readonly string[]): Promise<void> {
  const { run, slot } = context;
  const { git, gitDir = '' } = slot.worktree;
  const paths = slot.claim.ref ? await listIgnoredSource(slot, ignored) : [];
  if (paths.length === 0) return;
  const tree = await withScratchFile(async (index) => {
    cpSync(join(gitDir, 'index'), index, { preserveTimestamps: true });
    const env = { GIT_INDEX_FILE: index };
    await git.run(['update-index', '--add', '-z', '--stdin'], { env, input: `${paths.join('\0')}\0` });
    return git.run(['write-tree'], { env });
  });
  const commit = await looseCommit(run.git, tree, slot.claim.base, 'Unlanded work, with ignored files');
  await keep(
    context,
    'ignored',
    commit,
    `The agent wrote ${oneLine(listed(paths, 4))}, which git ignores and which cannot land.`,
  );
}
