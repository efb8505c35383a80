import { withScratchFile } from '../store/scratch.ts';
import type { Git } from './git.ts';

const GITLINK = '160000';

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

export const RAW_DIFF_OPTIONS = ['--raw', '-z', '--no-renames', '--no-abbrev'];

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

export async function changesBetween(git: Git, from: string, to: string): Promise<Change[]> {
  return parseChanges(await git.list(['diff-tree', '-r', ...RAW_DIFF_OPTIONS, from, to]));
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
