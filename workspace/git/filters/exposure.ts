// Finds the changes by which the clear text of an encrypted file would be committed, before git stores any of them.
import { readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { withScratchFile } from '../../store/scratch.ts';
import { parseEntries } from '../changes.ts';
import { diskPath } from '../paths.ts';
import { statsOf } from '../special-files/links.ts';
import type { Worktree } from '../worktree/worktree.ts';

/** A shorter file or line, such as `{}`, equals one of an encrypted file by chance. */
const MIN_COPY_BYTES = 5;
const MAX_COPY_BYTES = 16 << 20;

/**
 * Undoes the edits to `.gitattributes` that stop a file from being encrypted, and the copies and moves of an encrypted
 * file to a path that is not encrypted. Returns the paths that would have held clear text. Call this before staging.
 */
export async function undoExposure(worktree: Worktree): Promise<string[]> {
  const { git, dir, filters, staging } = worktree;
  const env = { GIT_INDEX_FILE: staging.savedIndex };
  const encrypted = await filters.encryptedBlobs(env);
  if (encrypted.size === 0) return [];
  const list = (...options: string[]): Promise<string[]> => git.list(['ls-files', '-z', ...options], { env });
  const changed = await list('--modified', '--others', '--exclude-standard');
  const gone = new Set([...encrypted.keys()].filter((path) => !statsOf(dir, path)));
  // With no index, a `.gitattributes` file that was deleted no longer counts.
  const encryptedNow = await withScratchFile((none) =>
    filters.encryptedAmong([...encrypted.keys(), ...changed], { env: { GIT_INDEX_FILE: none } }),
  );
  const unprotected = [...encrypted.keys()].filter((path) => !gone.has(path) && !encryptedNow.has(path));
  const originals = [...encrypted].flatMap(([path, blob]) => {
    const text = filters.decrypted(blob);
    return text ? { text, isGone: gone.has(path) } : [];
  });
  const copies: string[] = [];
  for (const path of changed.filter((one) => !encryptedNow.has(one) && !encrypted.has(one))) {
    const text = contentsOf(dir, path);
    const isCopy =
      text && originals.some((one) => one.text.equals(text) || (one.isGone && hasMostOf(text, one.text)));
    if (isCopy && !(await isCommitted(worktree, text))) copies.push(path);
  }
  if (unprotected.length + copies.length === 0) return [];

  const attributes = changed.filter((path) => basename(path) === '.gitattributes');
  // A file that was moved gets its old path back.
  const undone = [...(unprotected.length > 0 ? attributes : []), ...copies, ...gone];
  for (const path of undone) if (statsOf(dir, path)) rmSync(diskPath(dir, path));
  const tracked = new Set(await list());
  const input = undone.flatMap((path) => (tracked.has(path) ? `${path}\0` : [])).join('');
  await git.run(['checkout-index', '--force', '-z', '--stdin'], { env, input });
  return [...unprotected, ...copies];
}

function contentsOf(dir: string, path: string): Buffer | undefined {
  const stats = statsOf(dir, path);
  if (!stats?.isFile() || stats.size < MIN_COPY_BYTES || stats.size > MAX_COPY_BYTES) return undefined;
  try {
    return readFileSync(diskPath(dir, path));
  } catch {
    // An unreadable file is reported when it is staged.
    return undefined;
  }
}

/** Whether a text has more than half of the lines of `original`, as a file has that was both moved and edited. */
function hasMostOf(text: Buffer, original: Buffer): boolean {
  const linesOf = (bytes: Buffer): string[] => bytes.toString('latin1').split('\n');
  const lines = new Set(linesOf(text));
  const wanted = linesOf(original).filter((line) => line.trim().length >= MIN_COPY_BYTES);
  return wanted.filter((line) => lines.has(line)).length > wanted.length / 2;
}

/** Whether the project has this text in clear already, as when an encrypted file still equals its example. */
async function isCommitted({ git }: Worktree, text: Buffer): Promise<boolean> {
  const id = await git.run(['hash-object', '--stdin'], { input: text });
  const entries = parseEntries(await git.list(['ls-tree', '-r', '-z', 'HEAD']));
  return [...entries.values()].some(({ blob }) => blob === id);
}
