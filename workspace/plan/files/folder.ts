import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../../files.ts';
import { type Git, literal } from '../../git/git.ts';

/**
 * A plan that is a folder of Markdown files is read into one document, so that it can be compared, merged and
 * cached like any other plan. The document is this prefix, followed by the files as JSON.
 */
const PREFIX = '\0folder\n';
const MEMBER = /^[^.\n][^\n]*\.md$/i;

/** New texts for files, keyed by path. Null deletes the file. */
export type FileChanges = Map<string, string | null>;

export function joinFolder(files: Iterable<readonly [name: string, text: string]>): string {
  return PREFIX + JSON.stringify([...files].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function isFolderDocument(document: string): boolean {
  return document.startsWith(PREFIX);
}

/** The files in a folder's document, keyed by name. */
export function splitFolder(document: string): Map<string, string> {
  return new Map(JSON.parse(document.slice(PREFIX.length)));
}

/** The names of the files that make up a plan's folder on disk. Symlinks are not followed. */
export function memberNames(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && MEMBER.test(entry.name))
    .map(({ name }) => name);
}

/** The subfolders and symlinks in a plan's folder, which may hold tasks but are not part of the plan. */
export function unreadEntries(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
    .map(({ name }) => name);
}

/** Reads a plan's folder at a commit, with two git calls. Returns null if the folder has no files there. */
export async function readFolderAt(git: Git, commit: string, folder: string): Promise<string | null> {
  const members = (await git.list(['ls-tree', '-z', commit, '--', literal(`${folder}/`)])).flatMap(
    (entry) => {
      const [, blob, path = ''] = /^100\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? [];
      const name = path.slice(folder.length + 1);
      return blob && MEMBER.test(name) ? { name, request: `${blob} ${path}\n` } : [];
    },
  );
  if (members.length === 0) return null;
  // With --filters, git reports each blob's size before conversion, so a separator marks the boundaries.
  const separator = randomUUID();
  const output = await git.bytes(['cat-file', '--filters', `--batch=${separator}`], {
    input: members.map(({ request }) => request).join(''),
  });
  const texts = decodeText(output, `A file in ${folder}`).split(`${separator}\n`).slice(1);
  return joinFolder(members.map(({ name }, index) => [name, (texts[index] ?? '').slice(0, -1)]));
}

/** The files to write or delete so that the document at `path` changes from `before` to `after`. */
export function changedFiles(path: string, after: string, before?: string | null): FileChanges {
  if (after === before) return new Map();
  if (!isFolderDocument(after)) return new Map([[path, after]]);
  const [old, files] = [before ? splitFolder(before) : new Map<string, string>(), splitFolder(after)];
  const names = [...new Set([...old.keys(), ...files.keys()])];
  return new Map(
    names
      .filter((name) => old.get(name) !== files.get(name))
      .map((name) => [join(path, name), files.get(name) ?? null]),
  );
}
