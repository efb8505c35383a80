import { spawnSync } from 'node:child_process';
import { type Dirent, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import ignore from 'ignore';
import { ENV_FILE, type FileSecret, readSettingsFile } from './settings-files.ts';

export const TEMPLATE =
  /[._/-](?:example|sample|template|tmpl|dist|defaults?|schema)(?:\.|$)|^(?:example|sample)\./i;
const LOGIN_FILE = /^\.(?:npmrc|yarnrc\.yml|pypirc|netrc|git-credentials)$/;
/** Other names that are conventional for a file of secrets. */
const SECRETS_FILE =
  /^(?:\.?(?:secrets?|credentials)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|properties)|\.?secrets|credentials|(?:client_secret|service.?account).*\.json|local\.settings\.json|.+\.(?:tfvars|pem|key)|id_(?:rsa|ecdsa|ed25519))$/i;
const TEST_PATH = /(?<![a-z])(?:tests?|testing|testdata|specs?|fixtures?|e2e|ci)(?![a-z])/i;

/** Whether a file's name says that it holds secrets. */
export const isSecretFileName = (name: string): boolean =>
  (ENV_FILE.test(name) || LOGIN_FILE.test(name) || SECRETS_FILE.test(name)) && !TEMPLATE.test(name);

/** Where the checked-out commit has a text. `secret files` means only in files such as a committed `.env`. */
export type CommittedIn = 'nowhere' | 'secret files' | 'other files';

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

/** The files in a project folder that hold secrets: env files, files of keys and logins, and what `.worktreeinclude` lists. */
export class ProjectSecrets {
  readonly publicValues = new Set<string>();
  private files: string[] = [];
  private nextSearchAt = 0;
  /** The size and time of each file when it was last read. */
  private readonly versions = new Map<string, string>();
  private readonly committed = new Map<string, CommittedIn>();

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
        () => readdirSync(`${this.root}/${folder}`, { withFileTypes: true }),
        [],
      )) {
        const { name } = entry;
        if (entry.isDirectory()) {
          if (folders.length < maxFolders && !SKIPPED_FOLDER.test(name)) folders.push(`${folder}${name}/`);
        } else if (isSecretFileName(name)) named.push(folder + name);
        else if (rules && !TEMPLATE.test(name) && rules.ignores(folder + name)) included.push(folder + name);
      }
    return [...named, ...included].slice(0, MAX_FILES);
  }

  /**
   * A text that is committed in an ordinary file, like a default in `.env.example`, is no secret. Git is asked only
   * about a text that has turned up somewhere, and only once.
   */
  committedIn(text: string): CommittedIn {
    const answer = this.committed.get(text) ?? (text.includes('\n') ? 'nowhere' : this.askGit(text));
    this.committed.set(text, answer);
    return answer;
  }

  private askGit(text: string): CommittedIn {
    const args = [
      'grep',
      '--files-with-matches',
      '-z',
      '--full-name',
      '--fixed-strings',
      '-f',
      '-',
      'HEAD',
      '--',
      ':/',
    ];
    const { stdout } = spawnSync('git', args, { cwd: this.root, input: text, timeout: GREP_TIMEOUT_MS });
    const paths = String(stdout ?? '')
      .split('\0')
      .filter(Boolean)
      .map((path) => path.slice('HEAD:'.length));
    if (paths.length === 0) return 'nowhere';
    return paths.every((path) => isSecretFileName(basename(path)) && !TEST_PATH.test(path))
      ? 'secret files'
      : 'other files';
  }
}
