// Makes what the user has downloaded appear in a cache of the sandbox's own, through symbolic links.
import { copyFileSync, existsSync, rmdirSync, statSync, symlinkSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entriesOf } from '../paths.ts';
import { ensureFolder } from './user-paths.ts';

/** Indexes, which a tool rewrites when it adds a download. */
const COPIED = /^(?:db\.db|lastKnownGood\.json|binary_state\.json)$/;
/** Locks and bookkeeping, which the tool creates again in the sandbox's cache. */
const SKIPPED = /^\.(?:links|locks?|temp|cache|gitignore)$|^__dirlock$|\.lo?ck$/;

/** Runs a step whose failure costs only a new download. Another process may be taking the same step. */
function attempt(step: () => void): void {
  try {
    step();
  } catch {}
}

/** Links `own` to `original`, or removes the link if the user has deleted the original. */
export function link(original: string, own: string): void {
  if (existsSync(own)) return;
  attempt(() => unlinkSync(own));
  if (!existsSync(original)) return;
  ensureFolder(dirname(own));
  attempt(() => symlinkSync(original, own));
}

/** Links each entry that lies `depth` levels below `original`. The folders above stay writable for new downloads. */
export function linkEntries(original: string, own: string, depth: number): void {
  const [originals, owned] = [entriesOf(original), entriesOf(own)];
  const folders = new Set(
    [...originals, ...owned].flatMap((entry) => (entry.isDirectory() ? entry.name : [])),
  );
  for (const name of new Set([...originals, ...owned].map((entry) => entry.name))) {
    const [from, to] = [join(original, name), join(own, name)];
    if (SKIPPED.test(name)) continue;
    if (COPIED.test(name))
      attempt(() => {
        if (existsSync(to) && statSync(to).mtimeMs >= statSync(from).mtimeMs) return;
        ensureFolder(own);
        copyFileSync(from, to);
      });
    else if (depth === 1 || !folders.has(name)) link(from, to);
    else linkEntries(from, to, depth - 1);
  }
  // A tool would take an empty folder for a finished download.
  if (owned.some((entry) => entry.isSymbolicLink()) && !existsSync(original)) attempt(() => rmdirSync(own));
}
