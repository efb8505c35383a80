// `git merge` and `git pull` overwrite ignored files without asking. `--no-overwrite-ignore` prevents that only in a
// fast-forward.
import { dirname } from 'node:path';
import type { Change } from '../changes.ts';
import { ignoredAmong } from '../excludes.ts';
import { type Git, literal } from '../git.ts';
import { statsOf } from '../special-files/links.ts';

/** The path in the checkout that git would have to replace to create `path`, if there is one. */
function obstacleTo(root: string, path: string): string | undefined {
  for (let at = path; at !== '.'; at = dirname(at)) {
    const stats = statsOf(root, at);
    if (stats && (at === path || !stats.isDirectory())) return at;
  }
  return undefined;
}

/** The ignored files and folders in a checkout that merging these changes would overwrite or delete. */
export async function ignoredFilesReplacedBy(git: Git, changes: readonly Change[]): Promise<string[]> {
  const obstacles = changes.flatMap(({ kind, path, repository }) =>
    kind === 'added' && !repository ? (obstacleTo(git.cwd, path) ?? []) : [],
  );
  if (obstacles.length === 0) return [];
  const paths = [...new Set(obstacles)];
  const folders = paths.filter((path) => statsOf(git.cwd, path)?.isDirectory());
  const ignored = await ignoredAmong(git, paths);
  // A folder that is not ignored itself may hold ignored files.
  const others = folders.filter((folder) => !ignored.includes(folder)).map(literal);
  const options = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  return others.length > 0
    ? [...ignored, ...(await git.list(['ls-files', ...options, '--', ...others]))]
    : ignored;
}
