import type { ProjectFiles } from '../toolchain.ts';
import type { Git } from './git.ts';

/** The files of a commit; none, before the first. */
export async function filesAt(git: Git, commit: string | null): Promise<ProjectFiles> {
  const paths = new Set(commit ? await git.list(['ls-tree', '-r', '-t', '-z', '--name-only', commit]) : []);
  return {
    has: (path) => paths.has(path),
    read: (path) => git.run(['cat-file', 'blob', `${commit}:${path}`]),
  };
}
