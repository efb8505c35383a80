import { spawnSync } from 'node:child_process';
import { type Dirent, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import ignore from 'ignore';
import { ENV_FILE, type FileSecret, readSettingsFile } from './settings-files.ts';

export const TEMPLATE =
  /[._/-](?:example|sample|template|tmpl|dist|defaults?|schema)(?:\.|$)|^(?:example|sample)\./i;
const LOGIN_FILE = /^\.(?:npmrc|yarnrc\.yml|pypirc|netrc)$/;
/** These folders hold dependencies or build output, so their files are not the user's settings. */
const SKIPPED_FOLDER =
  /^(?:\.git|\.ralph|node_modules|bower_components|vendor|\.?venv|site-packages|__pycache__|target|dist|Pods|\.(?:next|nuxt|turbo|cache|gradle|terraform|tox|yarn|\w+_cache))$/;
/** The search is breadth first, so in a huge repository it leaves out only the deepest folders. */
const MAX_FOLDERS = 5000;
const MAX_FILES = 200;
const MAX_FILE_BYTES = 128 << 10;
/** Repeated searches take at most 1% of the time. */
const PAUSE_PER_SEARCH_TIME = 100;
const GREP_TIMEOUT_MS = 3000;

function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    // A file or folder may be unreadable, or may have just been deleted.
    return fallback;
  }
}

/** The files in a project folder that hold secrets: env files, and what `.worktreeinclude` lists. */
export class ProjectSecrets {
  readonly publicValues = new Set<string>();
  private files: string[] = [];
  private nextSearchAt = 0;
  /** The size and time of each file when it was last read. */
  private readonly versions = new Map<string, string>();
  private readonly committed = new Map<string, boolean>();

  constructor(private readonly root: string) {}

  /** Returns the secrets of the files that are new or have changed since the last call. */
  readChanges(): FileSecret[] {
    const startedAt = performance.now();
    if (startedAt >= this.nextSearchAt) {
      this.files = this.search(MAX_FOLDERS);
      this.nextSearchAt = startedAt + (performance.now() - startedAt) * PAUSE_PER_SEARCH_TIME;
    } else this.files = [...new Set([...this.files, ...this.search(1)])];
    return this.files.flatMap((path) => this.readIfChanged(join(this.root, path)));
  }

  /** Returns the secrets of files that the search may miss, if they are new or have changed. */
  readFiles(folder: string, paths: readonly string[]): FileSecret[] {
    const isSettings = (path: string): boolean =>
      !TEMPLATE.test(basename(path)) && (paths.length <= MAX_FILES || ENV_FILE.test(basename(path)));
    return paths.filter(isSettings).flatMap((path) => this.readIfChanged(join(folder, path)));
  }

  private readIfChanged(path: string): FileSecret[] {
    const stats = orElse(() => statSync(path), undefined);
    const version = `${stats?.size} ${stats?.ctimeMs}`;
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES || this.versions.get(path) === version) return [];
    this.versions.set(path, version);
    const { secrets, publicValues } = readSettingsFile(
      path,
      orElse(() => readFileSync(path), Buffer.alloc(0)),
    );
    for (const value of publicValues) this.publicValues.add(value);
    // A development password is often the project's name. Masking it would garble every path.
    return secrets.filter(({ value }) => !this.root.includes(value));
  }

  private search(maxFolders: number): string[] {
    const patterns = orElse(() => readFileSync(join(this.root, '.worktreeinclude'), 'utf8'), '');
    const rules = patterns ? ignore({ allowRelativePaths: true }).add(patterns) : undefined;
    const folders = [''];
    const [named, included]: [string[], string[]] = [[], []];
    for (const folder of folders)
      for (const entry of orElse<Dirent[]>(
        () => readdirSync(join(this.root, folder), { withFileTypes: true }),
        [],
      )) {
        const { name } = entry;
        if (entry.isDirectory()) {
          if (folders.length < maxFolders && !SKIPPED_FOLDER.test(name)) folders.push(`${folder}${name}/`);
        } else if (TEMPLATE.test(name)) continue;
        else if (ENV_FILE.test(name) || LOGIN_FILE.test(name)) named.push(folder + name);
        else if (rules?.ignores(folder + name)) included.push(folder + name);
      }
    return [...named, ...included].slice(0, MAX_FILES);
  }

  /**
   * Whether the checked-out commit contains a text. Such a text, like a default in `.env.example`, is no secret. Git is
   * asked only about a text that has turned up somewhere, and only once.
   */
  isCommitted(text: string): boolean {
    const answer =
      this.committed.get(text) ??
      (!text.includes('\n') &&
        spawnSync('git', ['grep', '--quiet', '--fixed-strings', '-f', '-', 'HEAD', '--', ':/'], {
          cwd: this.root,
          input: text,
          timeout: GREP_TIMEOUT_MS,
        }).status === 0);
    this.committed.set(text, answer);
    return answer;
  }
}
