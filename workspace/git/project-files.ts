import { existsSync, readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { WORKFLOWS_FOLDER } from '../config/checks/ci-steps.ts';
import type { ProjectFiles } from '../toolchains/folder.ts';
import type { Git } from './git.ts';

/** The texts of blobs, by id. Most tasks change no manifest, so few files are read more than once in a run. */
const texts = new Map<string, Promise<string>>();
const TEXTS_CACHED = 5000;

function textOf(git: Git, blob: string): Promise<string> {
  const key = `${git.cwd} ${blob}`;
  let text = texts.get(key);
  if (!text) {
    if (texts.size > TEXTS_CACHED) texts.clear();
    text = git.run(['cat-file', 'blob', blob]);
    texts.set(key, text);
    text.catch(() => texts.delete(key));
  }
  return text;
}

const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));

/** The part of a tree that `git ls-tree` has listed so far. */
class ListedFiles {
  private readonly entries = new Map<string, { type: string; id: string }>();
  private readonly folders = new Map<string, string[]>();

  constructor(private readonly git: Git) {}

  async add(options: readonly string[]): Promise<void> {
    for (const line of await this.git.list(['ls-tree', '-t', '-z', ...options])) {
      const tab = line.indexOf('\t');
      const [[, type = '', id = ''], path] = [line.slice(0, tab).split(' '), line.slice(tab + 1)];
      if (this.entries.has(path)) continue;
      this.entries.set(path, { type, id });
      const folder = parentOf(path);
      if (!this.folders.get(folder)?.push(path)) this.folders.set(folder, [path]);
    }
  }

  typeOf(path: string): string | undefined {
    return this.entries.get(path)?.type;
  }

  readonly files: Required<Omit<ProjectFiles, 'listMore'>> = {
    has: (path) => this.entries.has(path),
    list: (folder) => this.folders.get(folder) ?? [],
    read: async (path) => {
      const entry = this.entries.get(path);
      return entry?.type === 'blob' ? textOf(this.git, entry.id) : '';
    },
  };
}

/** The files on disk under `root`. */
export function filesIn(root: string): Required<Omit<ProjectFiles, 'listMore'>> {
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
  const listed = new ListedFiles(git);
  if (commit) await listed.add(['-r', commit]);
  return listed.files;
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
  '.circleci',
];

/**
 * Lists only the files that toolchain detection needs: those in the project's folder, its parent folders, its
 * test and script folders, and CI's workflows. Any other folder is listed once detection asks for it.
 */
export async function filesAround(git: Git, treeish: string, project: string): Promise<ProjectFiles> {
  const parts = project.split('/').filter(Boolean);
  const folders = [
    ...parts.map((_, depth) => parts.slice(0, depth + 1)),
    ...SUBFOLDERS.map((name) => [...parts, name]),
    [WORKFLOWS_FOLDER],
  ];
  const listed = new ListedFiles(git);
  const complete = new Set<string>();
  const wanted = new Set(['', ...folders.map((folder) => folder.join('/'))]);
  const want = (folder: string): void => {
    if (complete.has(folder)) return;
    if (listed.typeOf(folder) === 'tree') wanted.add(folder);
    else if (!listed.typeOf(folder)) want(parentOf(folder));
  };
  const listMore = async (): Promise<boolean> => {
    const paths = [...wanted].filter((path) => !complete.has(path));
    if (paths.length === 0) return false;
    await listed.add([treeish, '--', ...paths.map((path) => `./${path}${path && '/'}`)]);
    for (const path of paths) complete.add(path);
    return true;
  };
  await listMore();
  const { has, list, read } = listed.files;
  return {
    has(path) {
      want(parentOf(path));
      return has(path);
    },
    list(folder) {
      want(folder);
      return list(folder);
    },
    read,
    listMore,
  };
}
