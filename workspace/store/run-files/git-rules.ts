import { addLocalRules } from '../../git/excludes.ts';
import type { Git } from '../../git/git.ts';

/** Other tools keep files in `.ralph/` too, so only these are ignored. */
const RUNTIME_FILES = [
  '**/.ralph/history/',
  '**/.ralph/pipelines/',
  '**/.ralph/run.json*',
  '**/.ralph/latest-summary.md*',
  '**/.ralph/dead-letter*.json*',
];

/** Keeps the runtime files out of `git status`, and the log out of the way of `git revert`. */
export async function tellGitOfOurFiles(git: Git): Promise<void> {
  await addLocalRules(git, 'exclude', RUNTIME_FILES);
  await addLocalRules(git, 'attributes', ['**/.ralph/progress.md merge=union']);
}
