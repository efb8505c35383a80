import { addLocalRules } from '../../git/excludes.ts';
import type { Git } from '../../git/git.ts';

/** Other tools keep files in `.ralph/` too, so only these are ignored. */
export const RUN_FILES = ['history/', 'pipelines/', 'run.json*', 'latest-summary.md*', 'dead-letter*.json*'];

/** The settings in `.ralph/` that make other tools skip the run files. Biome and dprint read nested `.gitignore` files. */
export const TOOL_FILES = {
  git: '.gitignore',
  prettier: '.prettierrc',
  /** JavaScript. With the usual extension, ESLint would report it. */
  prettierLoader: '.prettier-loader',
  markdownlint: '.markdownlint-cli2.yaml',
  biome: 'biome.jsonc',
};

/**
 * Hides the run files from `git status`, and merges the progress log by union so that it never makes `git
 * revert` conflict.
 */
export async function addRunFileGitRules(git: Git): Promise<void> {
  // ralph's own `.gitignore` ignores itself. A user's `.gitignore` in its place must stay visible.
  const names = [...RUN_FILES, ...Object.values(TOOL_FILES).filter((name) => name !== TOOL_FILES.git)];
  await addLocalRules(
    git,
    'exclude',
    names.map((name) => `**/.ralph/${name}`),
  );
  await addLocalRules(git, 'attributes', ['**/.ralph/progress.md merge=union']);
}
