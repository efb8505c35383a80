import { existsSync, readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { WORKFLOWS_FOLDER } from '../config/checks/ci-steps.ts';
import type { ProjectFiles } from '../toolchains/folder.ts';
import type { Git } from './git.ts';

function filesOf(git: Git, treeish: string | null, listed: readonly string[]): ProjectFiles {
  const paths = new Set(listed);
  const texts = new Map<string, Promise<string>>();
  return {
    has: (path) => paths.has(path),
    list: (folder) =>
      listed.filter((path) => path.startsWith(folder) && posix.dirname(path) === (folder || '.')),
    read(path) {
      const text = texts.get(path) ?? git.run(['cat-file', 'blob', `${treeish}:${path}`]);
      texts.set(path, text);
      return text;
    },
  };
}

/** The files on disk under `root`. */
export function filesIn(root: string): ProjectFiles {
  return {
    has: (path) => existsSync(join(root, path)),
    list: (folder) =>
      statSync(join(root, folder), { throwIfNoEntry: false })?.isDirectory()
        ? readdirSync(join(root, folder)).map((name) => posix.join(folder, name))
        : [],
    read: (path) => readFile(join(root, path), 'utf8'),
  };
}

/** The files of a commit. `commit` is null in a repository that has no commit yet. */
export async function filesAt(git: Git, commit: string | null): Promise<ProjectFiles> {
  const listed = commit ? await git.list(['ls-tree', '-r', '-t', '-z', '--name-only', commit]) : [];
  return filesOf(git, commit, listed);
}

/** The folders of a project that usually hold its tests and the shell scripts that its checks call. */
const SUBFOLDERS = [
  'test',
  'tests',
  'requirements',
  'scripts',
  'script',
  'bin',
  'tools',
  'hack',
  'ci',
  '.ci',
];

/**
 * Lists only the files that toolchain detection needs: those in the project's folder, its parent folders, its
 * test and script folders, and CI's workflows.
 */
export async function filesAround(git: Git, treeish: string, project: string): Promise<ProjectFiles> {
  const parts = project.split('/').filter(Boolean);
  const folders = [
    ...parts.map((_, depth) => parts.slice(0, depth + 1)),
    ...SUBFOLDERS.map((name) => [...parts, name]),
    [WORKFLOWS_FOLDER],
  ];
  const pathspecs = ['./', ...folders.map((folder) => `${folder.join('/')}/`)];
  return filesOf(
    git,
    treeish,
    await git.list(['ls-tree', '-t', '-z', '--name-only', treeish, '--', ...pathspecs]),
  );
}
