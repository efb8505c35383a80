import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const SETTINGS = [
  'user.name=GitHub',
  'user.email=github@example.invalid',
  'commit.gpgSign=false',
  'core.hooksPath=/dev/null',
];

export class BareRepository {
  constructor(path, env) {
    Object.assign(this, { path, env });
    this.name = path
      .replace(/\.git$/, '')
      .split('/')
      .slice(-2)
      .join('/');
  }

  git(args, cwd = this.path) {
    const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
    return execFileSync('git', [...settings, ...args], {
      cwd,
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  branches() {
    if (!existsSync(this.path)) return new Map();
    const rows = this.git(['for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads']);
    return new Map(rows ? rows.split('\n').map((row) => row.split(' ')) : []);
  }

  /** The messages of the commits that `to` has and `from` lacks. */
  messages(from, to) {
    return this.git(['log', '--format=%B', `${from}..${to}`]);
  }

  contains(tip, commit) {
    return this.git(['rev-list', '--max-count=1', commit, `^${tip}`]) === '';
  }

  /** Returns a new folder with the commit checked out. The caller deletes it. */
  checkOut(commit) {
    const folder = mkdtempSync(join(this.env.TMPDIR ?? tmpdir(), 'github-'));
    this.git(['clone', '--quiet', '--shared', '--no-checkout', this.path, folder]);
    this.git(['checkout', '--quiet', '--detach', commit], folder);
    return folder;
  }

  /** Makes commits on top of `parent`, and pushes them to `branch` if one is given. Returns the last. */
  #change(parent, branch, work) {
    const folder = this.checkOut(parent);
    const git = (...args) => this.git(args, folder);
    try {
      work(git, folder);
      if (branch) git('push', '--quiet', this.path, `HEAD:refs/heads/${branch}`);
      return git('rev-parse', 'HEAD');
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  commit(parent, files, message, branch) {
    return this.#change(parent, branch, (git, folder) => {
      for (const [path, contents] of Object.entries(files)) {
        const file = join(folder, path);
        mkdirSync(dirname(file), { recursive: true });
        if (contents === null) rmSync(file);
        else writeFileSync(file, contents);
      }
      git('add', '--all');
      git('commit', '--quiet', '--allow-empty', '--message', message);
    });
  }

  /** Throws if the commits conflict. Without `branch`, it only tries the merge. */
  merge(base, head, { method = 'merge', message = 'Merge', branch } = {}) {
    return this.#change(base, branch, (git) => {
      if (method === 'rebase') return git('rebase', '--force-rebase', base, head);
      git('merge', ...(method === 'squash' ? ['--squash'] : ['--no-ff', '--no-commit']), head);
      return git('commit', '--allow-empty', '--message', message);
    });
  }
}
