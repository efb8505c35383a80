import { constants, type Dirent, type Stats } from 'node:fs';
import { copyFile, lstat, mkdir, readdir, readFile, readlink, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const FILES_AT_ONCE = 16;

/**
 * Copies a file, link or folder, and throws if any of it contains a `forbidden` text. A copy is never a hard
 * link, so a write to it changes no other file.
 */
export async function copyTree(from: string, to: string, forbidden: readonly string[] = []): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  await copyEntry(await lstat(from), from, to, forbidden);
}

async function copyEntry(
  entry: Stats | Dirent,
  from: string,
  to: string,
  forbidden: readonly string[],
): Promise<void> {
  const requireAllowed = (contents: string | Buffer): void => {
    const found = forbidden.find((text) => contents.includes(text));
    if (found) throw new Error(`${from} contains ${found}.`);
  };
  if (entry.isDirectory()) await copyFolder(from, to, forbidden);
  else if (entry.isSymbolicLink()) {
    const link = await readlink(from);
    requireAllowed(link);
    await symlink(link, to);
  } else if (entry.isFile()) {
    if (forbidden.length > 0) requireAllowed(await readFile(from));
    await copyFile(from, to, constants.COPYFILE_FICLONE);
  }
}

async function copyFolder(from: string, to: string, forbidden: readonly string[]): Promise<void> {
  await mkdir(to);
  const entries = await readdir(from, { withFileTypes: true });
  const copy = (entry: Dirent): Promise<void> =>
    copyEntry(entry, join(from, entry.name), join(to, entry.name), forbidden);
  const files = entries.filter((entry) => !entry.isDirectory());
  for (let start = 0; start < files.length; start += FILES_AT_ONCE) {
    // After a failure the caller deletes the copy, so nothing may still be writing to it.
    const results = await Promise.allSettled(files.slice(start, start + FILES_AT_ONCE).map(copy));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
  for (const entry of entries) if (entry.isDirectory()) await copy(entry);
}
