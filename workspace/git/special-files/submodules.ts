import { existsSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import { sha256 } from '../../store/digest.ts';
import { withScratchFile } from '../../store/scratch.ts';
import { changesBetween } from '../changes.ts';
import { IDENTITY } from '../checkout/snapshots.ts';
import { withoutLogin } from '../config.ts';
import { FETCH } from '../fetch.ts';
import { Git } from '../git.ts';
import { updateOwnRef } from '../locks.ts';
import { currentBranch, objectFormatOption } from '../refs.ts';
import { addAllFiles } from './nested.ts';

/** The settings for fetching a commit by its id from a folder. */
const LOCAL_FETCH = ['protocol.version=2', 'protocol.file.allow=always', 'fetch.fsckObjects=false'];
const FETCH_TIMEOUT_MS = 5 * 60_000;

export interface SubmoduleState {
  head: string | null;
  /** If the files differ from `head`: their tree, and a hash of the differences. */
  uncommitted: { tree: string; digest: string } | null;
}

/** The working tree of one submodule. */
export class SubmoduleCheckout {
  private readonly git: Git;

  /** `excludesFile` lists the generated files that do not count as changes. */
  constructor(
    readonly dir: string,
    excludesFile: string,
  ) {
    const config = ['core.fsmonitor=false', `core.excludesFile=${excludesFile}`];
    this.git = new Git(dir, config);
  }

  get checkedOut(): boolean {
    return existsSync(join(this.dir, '.git'));
  }

  /** Makes a repository in a folder whose `.git` is missing, so that its files can be read and saved. */
  async init(projectCommit: string): Promise<void> {
    await this.git.run(['init', '--quiet', objectFormatOption(projectCommit)]);
  }

  /** Checks out a commit, and fetches it from the repository in the folder `source` if necessary. Returns whether that worked. */
  async checkOutFrom(source: string, commit: string): Promise<boolean> {
    if (!this.checkedOut) {
      await this.git.run(['init', '--quiet', objectFormatOption(commit)]);
      const url = await new Git(source).ask(['config', 'remote.origin.url']);
      if (url) await this.git.run(['remote', 'add', '--', 'origin', withoutLogin(url)]);
    }
    if (!(await this.git.attempt(['cat-file', '-e', commit])).ok)
      await new Git(this.dir, LOCAL_FETCH).attempt([...FETCH, '--update-shallow', source, commit]);
    return (await this.git.attempt(['checkout', '--quiet', '--force', '--detach', commit])).ok;
  }

  /** Changes to the submodule's own submodules are not included. */
  async state(): Promise<SubmoduleState> {
    const options = ['--porcelain=v2', '--branch', '--untracked-files=normal', '--ignore-submodules=all'];
    const status = await this.git.run(['--no-optional-locks', 'status', ...options]);
    const head = /^# branch\.oid (\w+)$/m.exec(status)?.[1] ?? null;
    if (!/^[^#]/m.test(status)) return { head, uncommitted: null };
    const tree = await this.treeOfFiles(head);
    const changes =
      head && (await changesBetween(this.git, head, tree)).filter(({ repository }) => !repository);
    if (changes?.length === 0) return { head, uncommitted: null };
    return { head, uncommitted: { tree, digest: sha256(JSON.stringify(changes ?? tree)) } };
  }

  /** The commit that this submodule's own commit records for a submodule inside it. */
  gitlinkAt(path: string): Promise<string | null> {
    return this.git.ask(['rev-parse', '--quiet', '--verify', `HEAD:${path}`]);
  }

  private treeOfFiles(head: string | null): Promise<string> {
    return withScratchFile(async (index) => {
      const options = { env: { GIT_INDEX_FILE: index } };
      if (head) await this.git.run(['read-tree', head], options);
      await addAllFiles(this.git, options);
      return this.git.run(['write-tree'], options);
    });
  }

  /** Whether the commit was on a remote's branch at the last fetch. */
  async isOnRemoteBranch(commit: string): Promise<boolean> {
    return (await this.git.ask(['rev-list', '--max-count=1', commit, '--not', '--remotes'])) === '';
  }

  /** Copies the commits, and one more with the uncommitted files, to a ref of `repository`. */
  async saveTo(repository: Git, ref: string, state: SubmoduleState, start: string | null): Promise<void> {
    const commit = (tree: string, parent: string | null, message: string): Promise<string> =>
      this.git.run(
        ['commit-tree', '--no-gpg-sign', ...(parent ? ['-p', parent] : []), '-m', message, `${tree}^{tree}`],
        { env: IDENTITY },
      );
    const { head, uncommitted } = state;
    let saved = uncommitted ? await commit(uncommitted.tree, head, 'Uncommitted work') : head;
    if (!saved) return;
    // Fetching a shallow history would make the user's repository shallow, so the work is squashed instead.
    if ((await this.git.run(['rev-parse', '--is-shallow-repository'])) === 'true') {
      const parent = start && (await commit(start, null, `The files of ${start}`));
      saved = await commit(saved, parent, 'Unlanded work');
    }
    await new Git(repository.cwd, LOCAL_FETCH).run([...FETCH, this.dir, saved]);
    await updateOwnRef(repository, ref, saved);
  }
}

/** Resolves a URL from `.gitmodules`. Like git, it takes `./` and `../` as relative to the project's remote. */
export async function resolveSubmoduleUrl(project: Git, url: string): Promise<string> {
  if (!/^\.\.?\//.test(url)) return url;
  const remote = await project.ask(['config', `branch.${await currentBranch(project)}.remote`]);
  const base = (await project.ask(['config', `remote.${remote ?? 'origin'}.url`])) ?? project.cwd;
  const [, host = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(base) ?? [];
  return host || isAbsolute(path) ? host + posix.join(path, url) : join(project.cwd, path, url);
}

export type FetchResult = { kind: 'fetched' } | { kind: 'missing' } | { kind: 'unreachable'; reason: string };

/** Tries to fetch a commit into an empty repository, as a new clone of the project would have to. */
export function tryFetch(url: string, commit: string): Promise<FetchResult> {
  return withScratchFile(async (folder) => {
    await new Git('/').run(['init', '--quiet', '--bare', '--template=', objectFormatOption(commit), folder]);
    const git = new Git(folder);
    // `git submodule` sets GIT_PROTOCOL_FROM_USER=0 too, which by default forbids local paths and remote helpers.
    const env = { GIT_DIR: folder, GIT_PROTOCOL_FROM_USER: '0', GIT_TERMINAL_PROMPT: '0' };
    const options = { env, timeoutMs: FETCH_TIMEOUT_MS };
    if ((await git.attempt([...FETCH, '--depth=1', '--', url, commit], options)).ok)
      return { kind: 'fetched' };
    // Some servers give out only their branches and tags, and no commit by its id.
    const refs = ['heads', 'tags'].map((kind) => `+refs/${kind}/*:refs/${kind}/*`);
    const { ok, stderr } = await git.attempt([...FETCH, '--', url, ...refs], options);
    if (!ok) return { kind: 'unreachable', reason: stderr.split('\n')[0] ?? '' };
    return { kind: (await git.attempt(['cat-file', '-e', commit], options)).ok ? 'fetched' : 'missing' };
  });
}
