// Git stores only a pointer for a file that is in LFS. The content is uploaded by LFS's pre-push hook, so wherever
// ralph pushes without that hook, or moves a commit in another way, it has to move the content itself.
import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { replaceFile } from '../../files.ts';
import type { Git, GitResult } from '../git.ts';

/** The LFS specification's limit for a pointer file. */
const MAX_POINTER_BYTES = 1024;
const POINTER = /^version https:\/\/git-lfs\S+\n(?:ext-.*\n)*oid sha256:([\da-f]{64})$/gm;
const IDS_PER_COMMAND = 500;

/** The LFS content that a repository has on this machine. */
export class LfsStore {
  private constructor(
    private readonly git: Git,
    private readonly folder: string,
  ) {}

  static async of(git: Git): Promise<LfsStore> {
    const [gitDir, storage] = await Promise.all([
      git.run(['rev-parse', '--path-format=absolute', '--git-common-dir']),
      git.ask(['config', 'lfs.storage']),
    ]);
    return new LfsStore(git, resolve(gitDir, storage || 'lfs', 'objects'));
  }

  fileOf(id: string): string {
    return join(this.folder, id.slice(0, 2), id.slice(2, 4), id);
  }

  /**
   * The ids of the stored content that these commits point to. `revisions` are arguments for `git rev-list`.
   * Content that is not in this store was committed on another machine, which has uploaded it.
   */
  async idsIn(revisions: readonly string[]): Promise<string[]> {
    if (!existsSync(this.folder)) return [];
    const filters = [`--filter=blob:limit=${MAX_POINTER_BYTES + 1}`, '--filter=object:type=blob'];
    const input = await this.git.bytes([
      'rev-list',
      '--objects',
      '--no-object-names',
      '--missing=allow-any',
      ...filters,
      ...revisions,
    ]);
    const blobs = await this.git.run(['cat-file', '--batch'], { input });
    const ids = new Set([...blobs.matchAll(POINTER)].map(([, id = '']) => id));
    return [...ids].filter((id) => existsSync(this.fileOf(id)));
  }

  /** Stores content, unless it is there already. */
  add(id: string, content: Buffer): void {
    if (!existsSync(this.fileOf(id))) replaceFile(this.fileOf(id), content);
  }

  /** Copies the content that these commits point to into another store. */
  async copyTo(other: LfsStore, revisions: readonly string[]): Promise<void> {
    for (const id of await this.idsIn(revisions)) other.add(id, readFileSync(this.fileOf(id)));
  }

  /** Uploads the content that these commits point to. Returns git's result if that fails. */
  async upload(remote: string, revisions: readonly string[]): Promise<GitResult | undefined> {
    const ids = await this.idsIn(revisions);
    // git-lfs does not accept a plain path in place of a remote's name.
    const target = isAbsolute(remote) ? pathToFileURL(remote).href : remote;
    for (let at = 0; at < ids.length; at += IDS_PER_COMMAND) {
      const args = ['lfs', 'push', '--object-id', target, ...ids.slice(at, at + IDS_PER_COMMAND)];
      const result = await this.git.attempt(args, { env: { GIT_TERMINAL_PROMPT: '0' } });
      if (!result.ok) return result;
    }
    return undefined;
  }
}
