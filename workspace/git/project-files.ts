import type { ProjectFiles } from '../config/toolchain.ts';
import type { Git } from './git.ts';

/** The files of a commit. `commit` is null in a repository that has no commit yet. */
export async function filesAt(git: Git, commit: string | null): Promise<ProjectFiles> {
  const paths = new Set(commit ? await git.list(['ls-tree', '-r', '-t', '-z', '--name-only', commit]) : []);
  return {
    has: (path) => paths.has(path),
    read: (path) => git.run(['cat-file', 'blob', `${commit}:${path}`]),
  };
}

/**
 * Lists only the files that toolchain detection needs: those in the project's folder, its parent folders and
 * its test folder.
 */
export async function filesAround(git: Git, treeish: string, project: string): Promise<ProjectFiles> {
  const parts = project.split('/').filter(Boolean);
  const folders = [
    ...parts.map((_, depth) => parts.slice(0, depth + 1)),
    [...parts, 'test'],
    [...parts, 'tests'],
  ];
  const pathspecs = ['./', ...folders.map((folder) => `${folder.join('/')}/`)];
  const paths = new Set(await git.list(['ls-tree', '-t', '-z', '--name-only', treeish, '--', ...pathspecs]));
  return {
    has: (path) => paths.has(path),
    read: (path) => git.run(['cat-file', 'blob', `${treeish}:${path}`]),
  };
}
