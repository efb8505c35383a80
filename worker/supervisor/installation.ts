// ralph's code is split into chunks that are loaded on first use. An upgrade replaces them, so a process that
// was started before the upgrade can no longer load the rest of its code.
import { statSync } from 'node:fs';
import * as z from 'zod';
import { JsonFile, packageFile } from '../../workspace/files.ts';

const DIST = packageFile('dist');
/** The list of the files in dist/, written by scripts/build.js. */
const manifest = new JsonFile(`${DIST}/manifest.json`, z.array(z.string()));

function stampOf(names: readonly string[] | null): string | null {
  const files = names?.map((name) => statSync(`${DIST}/${name}`, { throwIfNoEntry: false }));
  if (!files?.every((file) => file !== undefined)) return null;
  return files.map(({ ino, size, mtimeMs }) => `${ino} ${size} ${mtimeMs}`).join();
}

/** A value that changes whenever a file in dist/ is replaced. Null while any of the files is missing. */
export const installationStamp = (): string | null => stampOf(manifest.read());

/** An upgrade adds or deletes entries of dist/, which changes the folder's own time, and rewrites the manifest. */
const folderStamp = (): string | null => stampOf(['.', 'manifest.json']);

const folderAtStart = folderStamp();
const stampAtStart = installationStamp();

/** Whether ralph's files have been replaced or deleted since this process started. */
export function installationChanged(): boolean {
  return stampAtStart === null || installationStamp() !== stampAtStart;
}

/** Like `installationChanged`, but looks at each of the hundreds of files only if dist/ itself has changed. */
export function installationReplaced(): boolean {
  return folderStamp() !== folderAtStart && installationChanged();
}
