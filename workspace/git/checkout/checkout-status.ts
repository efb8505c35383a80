import * as z from 'zod';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { changesBetween } from '../changes.ts';
import type { Git } from '../git.ts';
import { resolveCommit } from '../refs.ts';
import { statsOf } from '../special-files/links.ts';

export const checkoutStatusSchema = z.object({
  head: z.string().nullable(),
  /** The size and time of each file that is modified, untracked or ignored. Ignored folders are not searched. */
  stamps: z.record(z.string(), z.string()),
});
export type CheckoutStatus = z.infer<typeof checkoutStatusSchema>;

/** Matches a row of `git status --porcelain=v2 --no-renames`, and captures its path. */
const STATUS_ROW = /^(?:[?!]|1(?: \S+){7}|u(?: \S+){9}) (.*[^/])$/s;

function stampOf(root: string, path: string): string {
  const stats = statsOf(root, path);
  // A submodule is listed as a folder, whose own time does not show changes to its files.
  return !stats ? 'missing' : stats.isDirectory() ? 'folder' : `${stats.size} ${stats.mtimeMs} ${stats.mode}`;
}

/** Reads the state of the user's checkout without locking or changing its index. */
export async function readCheckoutStatus(git: Git): Promise<CheckoutStatus> {
  const options = [
    '--branch',
    '--no-ahead-behind',
    '--no-renames',
    '--untracked-files=all',
    '--ignored=matching',
  ];
  const rows = await git.list(['--no-optional-locks', 'status', '--porcelain=v2', '-z', ...options]);
  const paths = rows.flatMap((row) => STATUS_ROW.exec(row)?.[1] ?? []);
  return {
    head: rows.flatMap((row) => /^# branch\.oid (\w+)$/.exec(row)?.[1] ?? [])[0] ?? null,
    stamps: Object.fromEntries(paths.map((path) => [path, stampOf(git.cwd, path)])),
  };
}

/**
 * The files of the checkout that were edited or committed since `before`. Files that ralph has delivered from its
 * branch `runBranch` are left out.
 */
export async function filesChangedSince(
  git: Git,
  before: CheckoutStatus,
  runBranch: string,
): Promise<string[]> {
  const now = await readCheckoutStatus(git);
  const committed =
    before.head && now.head && now.head !== before.head
      ? await git.list([
          'log',
          ...['--format=', '--name-only', '-z', '--no-renames', '--no-show-signature'],
          ...['--invert-grep', `--grep=^${TASK_TRAILER}: `, `${before.head}..${now.head}`, '--'],
        ])
      : [];
  const changed = [...new Set([...Object.keys({ ...before.stamps, ...now.stamps }), ...committed])].filter(
    (path) => before.stamps[path] !== stampOf(git.cwd, path),
  );
  const tip = changed.length > 0 && before.head && (await resolveCommit(git, `refs/heads/${runBranch}`));
  if (!tip || !before.head) return changed.sort();

  // While a delivery is in progress, its files look like uncommitted changes.
  const delivered = new Set<string>();
  for (const { path, kind, after } of await changesBetween(git, before.head, tip)) {
    if (!changed.includes(path) || committed.includes(path)) continue;
    const matches =
      kind === 'deleted'
        ? !statsOf(git.cwd, path)
        : after.blob === (await git.ask(['hash-object', '--', path])) || !after.mode.startsWith('100');
    if (matches) delivered.add(path);
  }
  return changed.filter((path) => !delivered.has(path)).sort();
}
