import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { JsonFile, readIfPresent, replaceFile } from '../../files.ts';
import { registerSecretFiles } from '../../secrets/known.ts';
import { digest } from '../../store/digest.ts';
import { parseChanges, parseEntries, RAW_DIFF_OPTIONS, type TreeEntry } from '../changes.ts';
import type { ConfigEntry } from '../config.ts';
import type { GitOptions } from '../git.ts';
import type { Worktree } from '../worktree/worktree.ts';
import { type AttributeSource, FILTERED_FILES, filterCommands, filtersOf } from './drivers.ts';
import { filterError } from './errors.ts';
import { KEYLESS_FILTER, KEYLESS_FILTER_FILE } from './keyless-filter.ts';

/** The settings that decide how git converts a file when it checks the file out. */
const CONVERSION = /^(?:filter\.|core\.(?:autocrlf|eol|symlinks)$)/;

const recordSchema = z.object({
  version: z.literal(1),
  /** A hash of the settings with which the files were checked out. */
  settings: z.string(),
  /** The names of the filters that are set up, and of those among them that encrypt. */
  names: z.array(z.string()),
  encrypting: z.array(z.string()),
});
type FilterRecord = z.infer<typeof recordSchema>;
const EMPTY: FilterRecord = { version: 1, settings: '', names: [], encrypting: [] };

/** The folder that holds the decrypted copies of a worktree's encrypted blobs. */
export const decryptedFolder = (worktree: string): string => join(dirname(worktree), '.decrypted');

/** What ralph knows about the filters of one worktree, and about the files that they encrypt. */
export class WorktreeFilters {
  private readonly file: JsonFile<FilterRecord>;
  private readonly folder: string;

  constructor(
    private readonly worktree: Worktree,
    private readonly checkout: string,
    recordFile: string,
  ) {
    this.file = new JsonFile(recordFile, recordSchema);
    this.folder = decryptedFolder(worktree.dir);
  }

  get record(): FilterRecord {
    return this.file.read() ?? EMPTY;
  }

  /** Records the user's settings. After a change, as by `git-crypt unlock`, all files are checked out again. */
  adopt(config: readonly ConfigEntry[]): void {
    const settings = digest(JSON.stringify(config.filter(({ key }) => CONVERSION.test(key))));
    if (settings === this.record.settings) return;
    this.worktree.discardIndex();
    this.discardCopies();
    const commands = filterCommands(config);
    const namesOf = (some: typeof commands): string[] => [...new Set(some.map(({ filter }) => filter))];
    const encrypting = namesOf(commands.filter(({ encrypts }) => encrypts));
    this.file.write({ version: 1, settings, names: namesOf(commands), encrypting });
  }

  discardCopies(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Cleans one file with each filter, so that a required filter that fails is found before an agent is paid. */
  async requireWorking(): Promise<void> {
    if (this.record.names.length === 0) return;
    const { git } = this.worktree;
    const filters = await filtersOf(git, [...(await this.entries(FILTERED_FILES)).keys()]);
    for (const path of new Map([...filters].map(([path, filter]) => [filter, path])).values()) {
      const { ok, stderr } = await git.attempt(['hash-object', '--', path]);
      if (!ok) throw filterError(stderr);
    }
  }

  /** The regular files of the worktree's index, or of the index that `env` names. */
  private async entries(pathspec: string, env?: GitOptions['env']): Promise<Map<string, TreeEntry>> {
    const rows = await this.worktree.git.list(['ls-files', '--stage', '-z', '--', pathspec], { env });
    return new Map([...parseEntries(rows)].filter(([, { mode }]) => mode.startsWith('100')));
  }

  /** Those of the paths that git encrypts. */
  async encryptedAmong(paths: readonly string[], source?: AttributeSource): Promise<Set<string>> {
    const { encrypting } = this.record;
    if (encrypting.length === 0) return new Set();
    const filters = await filtersOf(this.worktree.git, paths, source);
    return new Set(paths.filter((path) => encrypting.includes(filters.get(path) ?? '')));
  }

  /** Maps each encrypted file of the worktree's index, or of the index that `env` names, to its blob. */
  async encryptedBlobs(env?: GitOptions['env']): Promise<Map<string, string>> {
    if (this.record.encrypting.length === 0) return new Map();
    // For another index, list every file, because a pathspec reads the `.gitattributes` files on disk.
    const entries = await this.entries(env ? '.' : FILTERED_FILES, env);
    const paths = await this.encryptedAmong([...entries.keys()], { env, cached: !!env });
    return new Map([...entries].flatMap(([path, { blob }]) => (paths.has(path) ? [[path, blob]] : [])));
  }

  /** The clear text of a blob that was encrypted when a process last started in the worktree. */
  decrypted(blob: string): Buffer | null {
    return readIfPresent(join(this.folder, blob));
  }

  /** Gives the keyless filter a decrypted copy of each encrypted blob in the index and in HEAD. */
  async updateCopies(): Promise<void> {
    if (this.record.encrypting.length === 0) return;
    const { git, dir } = this.worktree;
    const staged = await this.encryptedBlobs();
    const changes = parseChanges(await git.list(['diff-index', '--cached', ...RAW_DIFF_OPTIONS, 'HEAD']));
    const changed = await this.encryptedAmong(changes.map(({ path }) => path));
    const replaced = changes.flatMap(({ path, before }) =>
      changed.has(path) && before.mode.startsWith('100') ? [[path, before.blob] as const] : [],
    );
    for (const [path, blob] of [...staged, ...replaced]) {
      const copy = join(this.folder, blob);
      if (!existsSync(copy))
        replaceFile(copy, await git.bytes(['cat-file', '--filters', `--path=${path}`, blob]));
    }
    replaceFile(join(this.folder, KEYLESS_FILTER_FILE), KEYLESS_FILTER);
    // An agent may quote these files in a note, a commit subject or another file.
    registerSecretFiles(this.checkout, [...staged.keys()], dir);
  }
}
