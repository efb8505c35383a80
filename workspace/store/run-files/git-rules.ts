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

/**
 * Hides the run files from `git status`, and merges the progress log by union so that it never makes `git
 * revert` conflict.
 */
export async function addRunFileGitRules(git: Git): Promise<void> {
  await addLocalRules(git, 'exclude', RUNTIME_FILES);
  await addLocalRules(git, 'attributes', ['**/.ralph/progress.md merge=union']);
}
