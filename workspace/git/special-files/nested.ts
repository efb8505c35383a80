// Git records a folder that has its own `.git` as a gitlink: a commit id, without any file. Scaffolders such as
// create-next-app leave such folders, and their files are the work.
import { readdirSync } from 'node:fs';
import { withScratchFile } from '../../store/scratch.ts';
import { GITLINK, parseEntries, type TreeEntry } from '../changes.ts';
import { type Git, type GitOptions, type GitResult, literal } from '../git.ts';
import { diskPath } from '../paths.ts';
import { submodulesIn } from './gitmodules.ts';

type IndexOptions = Pick<GitOptions, 'env'>;

const ADD_ALL = ['add', '--all', '--ignore-errors'];
const PLACEHOLDER = '.ralph-placeholder';

/**
 * Like `git add --all`, but a nested repository that is not a submodule is staged as ordinary files. The nested
 * repository is not changed. If git cannot add a file, the other files are still staged.
 */
export async function addAllFiles(git: Git, options: IndexOptions = {}): Promise<GitResult> {
  const result = await git.attempt(ADD_ALL, options);
  // Git prints a warning or an error for every new nested repository.
  return result.stderr === '' ? result : replaceStrayGitlinks(git, options);
}

/** Stages all files, including those behind a gitlink that `.gitmodules` does not list. */
export async function replaceStrayGitlinks(git: Git, options: IndexOptions = {}): Promise<GitResult> {
  const submodules = await submodulesIn(git.cwd);
  const stray = [...parseEntries(await git.list(['ls-files', '--stage', '-z'], options))]
    .flatMap(([path, { mode }]) => (mode === GITLINK ? path : []))
    .filter((path) => submodules?.every((one) => one.path !== path) && hasFiles(git.cwd, path));
  await openRepositories(git, [...stray, ...(await untrackedRepositories(git, options))], options);
  return git.attempt(ADD_ALL, options);
}

/** The nested repositories that are neither ignored nor in the index. */
export async function untrackedRepositories(
  git: Git,
  options: IndexOptions,
  within: readonly string[] = [],
): Promise<string[]> {
  const paths = await git.list(
    ['ls-files', '-z', '--others', '--exclude-standard', '--', ...within.map(literal)],
    options,
  );
  return paths.filter((path) => path.endsWith('/')).map((path) => path.slice(0, -1));
}

/**
 * Git treats a nested repository as an ordinary folder once the index has an entry under it. So each folder, and
 * each repository inside it, gets an entry for a file that does not exist. The next `git add` removes the entry.
 */
async function openRepositories(git: Git, folders: string[], options: IndexOptions): Promise<void> {
  if (folders.length === 0) return;
  const blob = await git.run(['hash-object', '-w', '--stdin'], { ...options, input: '' });
  const input = folders.map((folder) => `100644 ${blob}\t${folder}/${PLACEHOLDER}\0`).join('');
  await git.run(['update-index', '-z', '--index-info'], { ...options, input });
  const inner = (await untrackedRepositories(git, options, folders)).filter(
    (path) => !folders.includes(path),
  );
  await openRepositories(git, inner, options);
}

export function hasFiles(root: string, folder: string): boolean {
  try {
    return readdirSync(diskPath(root, folder)).length > 0;
  } catch {
    return false;
  }
}

/** The tree entries that these nested repositories would have as ordinary folders. */
export async function filesOfRepositories(git: Git, folders: string[]): Promise<Map<string, TreeEntry>> {
  if (folders.length === 0) return new Map();
  return withScratchFile(async (index) => {
    const options = { env: { GIT_INDEX_FILE: index } };
    await openRepositories(git, folders, options);
    await git.run(['add', '--all', '--', ...folders.map(literal)], options);
    return parseEntries(await git.list(['ls-files', '--stage', '-z'], options));
  });
}
