import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';

const FLAKE = { code: 1, output: 'Error: read ECONNRESET\n' };

/** A job's output, as GitHub Actions stores it. */
function logOf(command, { code, output }) {
  const lines = [
    '##[group]Run actions/checkout@v4',
    'Checking out the ref',
    '##[endgroup]',
    `##[group]Run ${command}`,
    `\x1b[36;1m${command}\x1b[0m`,
    'shell: /usr/bin/bash -e {0}',
    '##[endgroup]',
    ...output.trimEnd().split('\n'),
    ...(code === 0 ? [] : [`##[error]Process completed with exit code ${code}.`]),
    'Post job cleanup.',
    'Cleaning up orphan processes',
  ];
  const time = new Date().toISOString().replace('Z', '0000Z');
  return `\ufeff${lines.map((line) => `${time} ${line}\n`).join('')}`;
}

/** Runs the jobs of one workflow on each commit that is pushed. A null `conclusion` means that it has not ended. */
export class Ci {
  runs = [];
  /** Check runs: every attempt of the workflow's jobs, and those of other apps. */
  checks = [];
  statuses = [];
  /** Makes jobs report as commit statuses, as a CI outside GitHub does. */
  usesStatuses = false;
  #seen = new Set();
  #flakes = [];
  #held = null;
  #running = new Map();
  #stopped = false;

  constructor(github, jobs = {}, env) {
    Object.assign(this, { github, env, jobs: typeof jobs === 'string' ? { test: jobs } : jobs });
  }

  get isSetUp() {
    return Object.keys(this.jobs).length > 0;
  }

  /** Makes the next job on a matching branch fail without running. */
  flakeOnce(branch = /./) {
    this.#flakes.push(branch);
  }

  /** Keeps new jobs queued. Returns a function that lets them run. */
  hold() {
    this.#held ??= [];
    return () => {
      const waiting = this.#held ?? [];
      this.#held = null;
      for (const start of waiting) start();
    };
  }

  /** Adds a workflow run with no job, such as one with the conclusion `startup_failure` or `action_required`. */
  addRun(commit, fields) {
    const defaults = { branch: null, file: 'ci.yml', event: 'push', attempt: 1, conclusion: null };
    this.runs.push({ id: this.github.nextId(), commit, ...defaults, ...fields });
    return this.runs.at(-1);
  }

  /** Adds a check run: `{ name, conclusion, summary }` for another app, or `{ name, conclusion, run, log }` for a job. */
  addCheck(commit, fields) {
    this.checks.push({ id: this.github.nextId(), commit, conclusion: null, ...fields });
    return this.checks.at(-1);
  }

  /** `state` is pending, success, failure or error. */
  addStatus(commit, context, state, description = null) {
    this.statuses.push({ id: this.github.nextId(), commit, context, state, description });
  }

  latestChecks(commit) {
    const own = this.checks.filter((check) => check.commit === commit);
    return [...new Map(own.map((check) => [`${check.run?.id} ${check.name}`, check])).values()];
  }

  latestStatuses(commit) {
    return [
      ...new Map(
        this.statuses.filter((one) => one.commit === commit).map((one) => [one.context, one]),
      ).values(),
    ];
  }

  /** `success`, `failure` or `pending`. Null if nothing has reported on the commit. */
  resultOn(commit) {
    const results = [
      ...this.latestChecks(commit).map(({ conclusion }) => conclusion ?? 'pending'),
      ...this.latestStatuses(commit).map(({ state }) => state),
    ];
    if (results.length === 0) return null;
    if (results.includes('pending')) return 'pending';
    return results.every((result) => /success|neutral|skipped/.test(result)) ? 'success' : 'failure';
  }

  noticePush(branch, commit) {
    if (!this.isSetUp || this.#seen.has(commit)) return;
    this.#seen.add(commit);
    const run = this.usesStatuses ? null : this.addRun(commit, { branch });
    for (const name of Object.keys(this.jobs)) this.#queue({ branch, commit }, name, run);
  }

  /** Runs a workflow run's failed jobs again. Returns false if it has none. */
  rerun(run) {
    const failed = this.#jobsOf(run).filter(
      ({ name, conclusion }) => conclusion !== 'success' && name in this.jobs,
    );
    if (!run.conclusion || failed.length === 0) return false;
    Object.assign(run, { attempt: run.attempt + 1, conclusion: null });
    for (const { name } of failed) this.#queue(run, name, run);
    return true;
  }

  #jobsOf(run) {
    return this.latestChecks(run.commit).filter((check) => check.run === run);
  }

  #queue({ branch, commit }, name, run) {
    const job = run ? this.addCheck(commit, { name, run }) : this.addStatus(commit, name, 'pending');
    const flake = this.#flakes.findIndex((pattern) => pattern.test(branch));
    if (flake >= 0) this.#flakes.splice(flake, 1);
    const start = async () => {
      const command = this.jobs[name];
      const result =
        flake >= 0
          ? FLAKE
          : await this.#execute(command, commit, branch).catch((error) => ({
              code: 1,
              output: error.message,
            }));
      const conclusion = result.code === 0 ? 'success' : 'failure';
      if (!run) return this.addStatus(commit, name, conclusion, result.output.trim().slice(-140));
      Object.assign(job, { conclusion, log: logOf(command, result) });
      const all = this.#jobsOf(run).map((one) => one.conclusion);
      if (!all.includes(null)) run.conclusion = all.includes('failure') ? 'failure' : 'success';
    };
    if (this.#held) this.#held.push(start);
    else start();
  }

  async #execute(command, commit, branch) {
    if (this.#stopped) throw new Error('CI has stopped.');
    const cwd = this.github.repository.checkOut(commit);
    const env = { ...this.env, CI: 'true', GITHUB_SHA: commit, GITHUB_REF_NAME: branch };
    const stdio = ['ignore', 'pipe', 'ignore'];
    const child = spawn('/bin/sh', ['-ec', `exec 2>&1\n${command}`], { cwd, env, stdio, detached: true });
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
    const ended = once(child, 'close').finally(() => {
      this.#running.delete(child);
      rmSync(cwd, { recursive: true, force: true });
    });
    this.#running.set(child, ended);
    const [code] = await ended;
    return { code: code ?? 1, output };
  }

  async stop() {
    this.#stopped = true;
    for (const { pid } of this.#running.keys()) {
      try {
        process.kill(-pid, 'SIGKILL');
      } catch {
        // The job has just ended.
      }
    }
    await Promise.allSettled(this.#running.values());
  }
}
