import { withScratchFile } from '../store/scratch.ts';
import type { Git } from './git.ts';

export const GITLINK = '160000';
export const SYMLINK = '120000';

/** A file's mode and blob in a tree. */
export interface TreeEntry {
  mode: string;
  blob: string;
}

export interface Change {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  before: TreeEntry;
  after: TreeEntry;
  /** Whether the path is a nested git repository. A commit would record only its commit id, not its files. */
  repository: boolean;
}

/** Without `--ignore-submodules=none`, `ignore = all` in .gitmodules would hide a submodule's new commit. */
export const RAW_DIFF_OPTIONS = ['--raw', '-z', '--no-renames', '--no-abbrev', '--ignore-submodules=none'];

/** Parses the fields that a diff command prints with `RAW_DIFF_OPTIONS`. */
export function parseChanges(fields: readonly string[]): Change[] {
  return fields.flatMap((field, index): Change[] => {
    if (index % 2 === 1) return [];
    const [oldMode = '', mode = '', oldBlob = '', blob = '', status] = field.slice(1).split(' ');
    return [
      {
        path: fields[index + 1] ?? '',
        kind: status === 'A' ? 'added' : status === 'D' ? 'deleted' : 'modified',
        before: { mode: oldMode, blob: oldBlob },
        after: { mode, blob },
        repository: mode === GITLINK,
      },
    ];
  });
}

/** Parses the rows of `git ls-tree -z` or `git ls-files --stage -z`. */
export function parseEntries(rows: readonly string[]): Map<string, TreeEntry> {
  return new Map(
    rows.map((row) => {
      const [, mode = '', blob = '', path = ''] =
        /^(\d+) (?:[a-z]{4,6} )?(\w+)[^\t]*\t(.*)$/s.exec(row) ?? [];
      return [path, { mode, blob }];
    }),
  );
}

/** Maps each gitlink in a tree to its commit. */
export async function gitlinksIn(git: Git, treeish: string): Promise<Map<string, string>> {
  const entries = parseEntries(await git.list(['ls-tree', '-r', '-d', '-z', treeish]));
  return new Map([...entries].flatMap(([path, { mode, blob }]) => (mode === GITLINK ? [[path, blob]] : [])));
}

const OBJECT_ID = /^[0-9a-f]{40,}$/;
const DIFFS_CACHED = 16;
/** The gates, the proof and the review each ask for a candidate's changes. */
const diffs = new Map<string, string[]>();

export async function changesBetween(git: Git, from: string, to: string): Promise<Change[]> {
  const key = `${git.cwd} ${from} ${to}`;
  const fields = diffs.get(key) ?? (await git.list(['diff-tree', '-r', ...RAW_DIFF_OPTIONS, from, to]));
  if (diffs.size >= DIFFS_CACHED) diffs.clear();
  if (OBJECT_ID.test(from) && OBJECT_ID.test(to)) diffs.set(key, fields);
  return parseChanges(fields);
}

/**
 * Returns a copy of `tree` with these entries replaced. An entry with mode 000000 (the `before` of an added
 * file) removes its path.
 */
export function treeWith(git: Git, tree: string, entries: ReadonlyMap<string, TreeEntry>): Promise<string> {
  return withScratchFile(async (index) => {
    const env = { GIT_INDEX_FILE: index };
    const input = [...entries].map(([path, { mode, blob }]) => `${mode} ${blob}\t${path}\0`).join('');
    await git.run(['read-tree', tree], { env });
    await git.run(['update-index', '-z', '--index-info'], { env, input });
    return git.run(['write-tree'], { env });
  });
}
