// A machine of its own for ralph: an empty environment, a scratch HOME, and only the programs named here.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const RALPH = join(ROOT, 'dist/ralph.js');

/** The list includes bubblewrap, so ralph sandboxes agents and checks by default, as it does for users. */
const PROGRAMS =
  `sh bash env git npm npx make cat cp mv rm ln ls mkdir touch chmod sleep grep sed head tail tr wc yes
  dirname basename uname tar gzip true false test ssh-keygen bwrap`.split(/\s+/);

/** Matches any setting but the commonest ordinary ones, so that most tests do not spend time on `ralph trust`. */
const MAY_NEED_CONSENT = /^(?!(?:verify|setup|diagnose|keep_runs|max_\w+) )[\w.]+ *=/m;

/** The environment of a test that must run without ralph's sandbox. */
export const SANDBOX_OFF = { RALPH_SANDBOX_MODE: 'off' };

export function which(name) {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

let temporal;

/** The Temporal CLI, found or fetched by ralph itself, the way a user's first run does. */
export function temporalBinary() {
  temporal ??= process.env.RALPH_TEMPORAL_BIN;
  if (temporal) return temporal;
  const home = mkdtempSync(join(tmpdir(), 'ralph-fetch-'));
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(?:TEMPORAL|RALPH)_/.test(name)),
  );
  const options = {
    env: { ...env, RALPH_HOME: home, TEMPORAL_CONFIG_FILE: join(home, 'none.toml') },
    stdio: ['ignore', 'pipe', 'inherit'],
  };
  try {
    temporal = JSON.parse(
      execFileSync(process.execPath, [RALPH, 'engine', 'start', '--json'], options),
    ).binary;
  } finally {
    execFileSync(process.execPath, [RALPH, 'engine', 'stop'], options);
    rmSync(home, { recursive: true, force: true });
  }
  return temporal;
}

export async function until(condition, what = String(condition), timeoutMs = 150_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for: ${what}`);
}

/** A zombie counts as gone: in a container nobody may reap it. */
export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch (error) {
    if (error.code === 'ENOENT') throw error;
    return false;
  }
}

export class Sandbox {
  projects = 0;

  constructor(env = {}) {
    this.dir = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-test-')));
    this.bin = join(this.dir, 'bin');
    this.env = {
      HOME: join(this.dir, 'user'),
      RALPH_HOME: join(this.dir, 'home'),
      TMPDIR: join(this.dir, 'tmp'),
      PATH: this.bin,
      RALPH_TEMPORAL_BIN: temporalBinary(),
      GIT_CONFIG_NOSYSTEM: '1',
      npm_config_update_notifier: 'false',
      ...env,
    };
    for (const folder of [this.bin, this.env.HOME, this.env.TMPDIR]) mkdirSync(folder);
    symlinkSync(process.execPath, join(this.bin, 'node'));
    for (const name of PROGRAMS) this.allow(name);
    writeFileSync(
      join(this.env.HOME, '.gitconfig'),
      '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
    );
  }

  /** Puts a program of this machine's on the PATH. */
  allow(name) {
    const link = join(this.bin, name);
    if (which(name) && !existsSync(link)) symlinkSync(which(name), link);
  }

  /** Takes a program off the PATH. */
  uninstall(name) {
    rmSync(join(this.bin, name), { force: true });
  }

  /** A repository with these files committed. Unless `trusts` is false, the user accepts its settings. */
  project(files = {}, { name = `project-${++this.projects}`, commit = true, trusts = true } = {}) {
    const project = new Project(this, join(this.dir, name), trusts);
    mkdirSync(project.dir, { recursive: true });
    mkdirSync(project.notes);
    project.git('init', '--quiet');
    project.write(files);
    if (commit) project.commit('Start');
    return project;
  }

  /** Starts ralph. `done` resolves to its exit code and output. */
  start(args, { cwd = this.dir, env = {}, command = [process.execPath, RALPH] } = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], {
      cwd,
      env: { ...this.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const running = { child, stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        running[name] += text;
      });
    }
    running.done = new Promise((resolve, reject) => {
      child.on('error', reject).on('close', (code, signal) => {
        const { stdout, stderr } = running;
        resolve({
          code: code ?? signal,
          stdout,
          stderr,
          output: stdout + stderr,
          json: () => JSON.parse(stdout),
          events: (name) =>
            stdout
              .trim()
              .split('\n')
              .map((line) => JSON.parse(line))
              .filter(({ event }) => !name || event === name),
        });
      });
    });
    return running;
  }

  ralph(args, options) {
    return this.start(args, options).done;
  }

  /** Runs the Temporal CLI, as someone without ralph would. */
  async temporal(...args) {
    const result = await this.ralph(args, { command: [temporalBinary()] });
    if (result.code !== 0) throw new Error(result.output);
    return result.stdout;
  }

  async engine() {
    return (await this.ralph(['engine', 'status', '--json'])).json();
  }

  async dispose() {
    await this.ralph(['engine', 'stop']);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

class Project {
  constructor(sandbox, dir, trusts) {
    this.trusts = trusts;
    this.sandbox = sandbox;
    this.dir = dir;
    /** A folder outside the repository, which scripted agents know as $NOTES. */
    this.notes = `${dir}.notes`;
  }

  path(file) {
    return join(this.dir, file);
  }

  write(files) {
    for (const [file, contents] of Object.entries(files)) {
      const text = typeof contents === 'string' ? contents : `${JSON.stringify(contents, null, 2)}\n`;
      mkdirSync(dirname(this.path(file)), { recursive: true });
      writeFileSync(this.path(file), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    }
    const hasSettings = ([file, text]) => basename(file) === '.ralph.toml' && MAY_NEED_CONSENT.test(text);
    if (this.trusts && Object.entries(files).some(hasSettings)) this.trust();
  }

  /** Runs `ralph trust`. It may fail, because some tests write an invalid settings file on purpose. */
  trust() {
    spawnSync(process.execPath, [RALPH, 'trust'], { cwd: this.dir, env: this.sandbox.env, stdio: 'ignore' });
  }

  read(file) {
    return readFileSync(this.path(file), 'utf8');
  }

  has(file) {
    return existsSync(this.path(file));
  }

  git(...args) {
    return execFileSync('git', args, {
      cwd: this.dir,
      env: this.sandbox.env,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 1 << 28,
    }).trimEnd();
  }

  commit(message) {
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '-m', message);
  }

  /** The ids of the tasks that have landed on a branch, oldest first. */
  landed(branch = 'HEAD') {
    return this.git('log', '--reverse', '--format=%(trailers:key=Ralph-Task,valueonly)', branch)
      .split('\n')
      .filter(Boolean);
  }

  note(name) {
    const file = join(this.notes, name);
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
  }

  noted(name) {
    return until(() => this.note(name), `the note ${name}`);
  }

  /** Lets an agent that called `await NAME` go on. */
  release(name = 'go') {
    writeFileSync(join(this.notes, name), 'go');
  }

  start(args, { env, ...options } = {}) {
    return this.sandbox.start(args, { cwd: this.dir, env: { NOTES: this.notes, ...env }, ...options });
  }

  ralph(args, options) {
    return this.start(args, options).done;
  }

  async status() {
    return (await this.ralph(['status', '--json'])).json();
  }
}

/** A tasks.json of tasks given by id, or as objects with one. */
export function plan(...tasks) {
  const full = tasks.map((task) => (typeof task === 'string' ? { id: task } : task));
  return {
    '.ralph/tasks.json': {
      version: 2,
      tasks: full.map(({ id, ...rest }) => ({ id, title: `Do ${id}`, status: 'todo', ...rest })),
    },
  };
}
