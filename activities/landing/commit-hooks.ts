import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Failure, failure } from '../../domain/attempt/failure.ts';
import type { ConfigEntry } from '../../workspace/git/config.ts';
import { COMMIT_HOOKS, Git } from '../../workspace/git/git.ts';
import { configuredHooks, hooksIn, hooksPathIn } from '../../workspace/git/hooks.ts';
import { describeEnd, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import type { Job } from '../context.ts';
import { confine, explainFailure, sandboxPolicyOf } from '../sandbox/confine.ts';

/** A commit as the hooks left it. It is not yet in the user's repository. */
export interface DraftCommit {
  tree: string;
  message: string;
  /** Sets the commit's dates, so that an unsigned commit gets the id that the post-commit hook saw. */
  env: Record<string, string>;
}

/** If `core.hooksPath` names an ignored folder that the worktree does not have, the user's checkout's is used. */
function hooksFolder({ run, slot: { worktree } }: Job, config: readonly ConfigEntry[]): string {
  const inWorktree = hooksPathIn(config, worktree.dir);
  if (inWorktree && existsSync(inWorktree)) return inWorktree;
  return hooksPathIn(config, run.checkout.root) ?? join(worktree.gitDir ?? '', '../../hooks');
}

/**
 * Runs the user's commit hooks on the staged work, confined like a check, because they may run an agent's code.
 * For that, `git commit` runs in the worktree's private repository. Returns `ended` if it fails.
 * `ofMessage` then says that the files were accepted, and that the message was not.
 */
export async function runCommitHooks(
  job: Job,
  config: readonly ConfigEntry[],
  { base, draft, log }: { base: string; draft: DraftCommit; log: string },
): Promise<{ draft: DraftCommit } | { ended: string; ofMessage: boolean } | { failure: Failure }> {
  const { run, slot, signal } = job;
  const { worktree } = slot;
  const folder = hooksFolder(job, config);
  if (hooksIn(folder, COMMIT_HOOKS).length + configuredHooks(config, COMMIT_HOOKS).length === 0)
    return { draft };

  const git = new Git(worktree.dir, worktree.config, [`--git-dir=${worktree.privateRepository.gitDir}`]);
  // A title may begin with "#", which git's default clean-up would remove as a comment.
  const commit = ['commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '-m', draft.message];
  const argv = new Git(worktree.dir, worktree.config).withHooks([`core.hooksPath=${folder}`]).argv(commit);
  const policy = sandboxPolicyOf(job);
  // Git writes this file after the pre-commit hook has passed.
  const messageFile = join(worktree.privateRepository.gitDir, 'COMMIT_EDITMSG');
  await slot.step('commit').discard();
  rmSync(messageFile, { force: true });
  const end = await supervise(
    slot.step('commit'),
    { argv, cwd: worktree.dir, stdout: log },
    {
      signal,
      timeoutMs: run.spec.timeoutsMs.check,
      environmentError: slot.environmentError,
      beforeStart: () => worktree.prepareForProcess(),
      confine: (bare) => confine(policy, 'check', bare),
    },
  );
  if (!succeeded(end)) {
    const hint = explainFailure(policy, 'check', '', readEnds(log, 64 << 10).toString());
    return {
      ended: describeEnd(end) + (hint ? `, possibly because ${hint}` : ''),
      ofMessage: existsSync(messageFile),
    };
  }

  const format = '--format=%T%x00%P%x00%ad%x00%cd%x00%B';
  const made = await git.run(['log', '-1', '--no-show-signature', '--date=raw', format, 'HEAD', '--']);
  const [tree = '', parents, authored = '', committed = '', message = ''] = made.split('\0');
  if (parents !== base) return { failure: failure('commit', 'a commit hook made commits of its own') };
  const env = { GIT_AUTHOR_DATE: authored, GIT_COMMITTER_DATE: committed };
  if (tree === draft.tree) return { draft: { tree, message, env } };

  // The hooks' changes are staged again from the files, which also stores them in the user's LFS store.
  const changed = (filter: string): Promise<Buffer> =>
    git.bytes(['diff-tree', '-r', '-z', '--name-only', `--diff-filter=${filter}`, draft.tree, tree]);
  await worktree.git.run(['update-index', '--force-remove', '-z', '--stdin'], { input: await changed('D') });
  await worktree.git.run(['update-index', '--add', '--remove', '-z', '--stdin'], {
    input: await changed('d'),
  });
  return { draft: { tree: await worktree.git.run(['write-tree']), message, env } };
}
