// What the user is shown of each change. The model never sees these diffs.
import { basename } from 'node:path';
import { structuredPatch } from 'diff';
import { changedPaths, changesByPath, type PathChange } from '../../../domain/agent/conversation/changes.ts';
import type { FileDiff, FileStat } from '../../../domain/agent/conversation/entries.ts';
import { shorten } from '../../../domain/text.ts';
import { diskPath } from '../../../workspace/git/paths.ts';
import { statIfPresent } from '../../../workspace/paths.ts';
import { maskForModel } from '../../../workspace/secrets/marks.ts';
import { isSecretFileName } from '../../../workspace/secrets/project.ts';
import { type ChangeLog, readIfReadable } from '../../../workspace/store/changes/change-log.ts';
import { decodeFile } from './tools/files/encoding.ts';

const MAX_COMPARED_BYTES = 2 << 20;
const MAX_LINES = 400;
const LINE_CHARACTERS = 300;
/** A comparison blocks the worker, so it has a time limit for each file, and one for all of a command's files. */
const FILE_MS = 500;
const ALL_FILES_MS = 2000;

/** A file's contents. Null means that it does not exist, and undefined that its contents are unknown. */
type Contents = Buffer | null | undefined;

/** Secrets are masked before the comparison, because a part of a secret is not recognised. */
function maskedText(contents: Contents): string | undefined {
  if (contents === null) return '';
  const text = contents && contents.length <= MAX_COMPARED_BYTES ? decodeFile(contents)?.text : undefined;
  return text && maskForModel(text.toWellFormed());
}

export function diffOf(path: string, before: Contents, after: Contents): FileDiff {
  const change = before === null ? 'created' : after === null ? 'deleted' : 'modified';
  const [old, now] = [maskedText(before), maskedText(after)];
  const patch =
    old !== undefined && now !== undefined
      ? compare(old.replaceAll('\r\n', '\n'), now.replaceAll('\r\n', '\n'))
      : undefined;
  if (!patch) return { path, change, lines: [], omitted: 0 };
  const count = (sign: string): number => patch.filter((line) => line.startsWith(sign)).length;
  const lines = change === 'deleted' ? [] : patch;
  return {
    path,
    change,
    added: count('+'),
    removed: count('-'),
    lines: lines.slice(0, MAX_LINES).map((line) => shorten(line, LINE_CHARACTERS)),
    omitted: Math.max(lines.length - MAX_LINES, 0),
  };
}

function compare(old: string, now: string): string[] | undefined {
  return structuredPatch('', '', old, now, '', '', { context: 2, timeout: FILE_MS })?.hunks.flatMap(
    ({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ],
  );
}

/** Reads a regular file that is small enough to compare. */
export function comparableContents(file: string | Buffer): Contents {
  const stat = statIfPresent(file);
  if (!stat) return null;
  return (stat.isFile() && stat.size <= MAX_COMPARED_BYTES && readIfReadable(file)) || undefined;
}

/** Compares the first `most` files that these changes touched with how they are now. */
export function diffsOfChanges(log: ChangeLog, changes: readonly PathChange[], most: number): FileDiff[] {
  const byPath = changesByPath(changes);
  const deadline = Date.now() + ALL_FILES_MS;
  return changedPaths(changes)
    .slice(0, most)
    .map((path) => {
      const [before = null, after = null] = [byPath.get(path)?.[0]?.before, byPath.get(path)?.at(-1)?.after];
      const hasTime = Date.now() < deadline;
      const diff = diffOf(
        path,
        before && ((hasTime && before.kind === 'file' && log.contentsOf(before.id)) || undefined),
        after && ((hasTime && comparableContents(diskPath(log.folder, path))) || undefined),
      );
      // A command may write such a file in a folder that is not searched for secrets.
      return isSecretFileName(basename(path)) ? { ...diff, lines: [], omitted: 0 } : diff;
    });
}

export const statOfDiff = ({ lines, omitted, ...stat }: FileDiff): FileStat => stat;
