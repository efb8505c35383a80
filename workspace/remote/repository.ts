import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { Obstacle, UserError } from '../../domain/errors.ts';
import { SHARED_PREFIX } from '../../domain/remote/lease.ts';
import { oneLine, slug } from '../../domain/text.ts';
import type { Git, GitResult } from '../git/git.ts';
import type { LfsStore } from '../git/special-files/lfs.ts';
import { digest } from '../store/digest.ts';
import type { Home } from '../store/home.ts';
import { TeamKey } from './key.ts';

/** Limits a fetch or push to a remote that has stopped responding. */
const TIMEOUT_MS = 5 * 60_000;

const withoutCredentials = (text: string): string => text.replace(/\/\/[^/@\s]+@/g, '//');

/** Normalises a repository URL, so that its SSH and HTTPS forms give the same name. */
export function nameOfUrl(url: string): string {
  const [, host, path] =
    /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=\/))?[:/](?!\/\/)\/?(.*)/.exec(url) ?? [];
  const name = host ? `${host}/${path}`.toLowerCase() : url.replace(/^file:\/\//, '');
  return name.replace(/\/*(?:\.git)?\/*$/, '');
}

/** An id for a branch that is safe to use in refs, paths and workflow ids. */
export const branchIdOf = (branch: string): string =>
  `${slug(branch.replace(/^ralph\//, ''), 30)}-${digest(branch, 6)}`;

/**
 * A git remote that a team's workers serve, with the queue, workflow and ref names that every host derives
 * from it.
 */
export class Repository {
  readonly url: string;
  readonly name: string;
  readonly id: string;

  constructor(
    readonly home: Home,
    url: string,
    readonly key = TeamKey.fromEnvironment(),
  ) {
    if (url.startsWith('-'))
      throw new UserError(`${oneLine(url)} is not a repository URL.`, 'Give the URL that you clone.');
    this.url = existsSync(url) ? resolve(url) : url;
    this.name = nameOfUrl(this.url);
    this.id = `${slug(basename(this.name), 24)}-${digest(this.name, 8)}`;
  }

  get queue(): string {
    return `${SHARED_PREFIX}${this.id}:${this.key.id}`;
  }

  workflowId(branchId: string): string {
    return `${this.queue}:${branchId}`;
  }

  /** Extracts the branch id from the id of a run's workflow or of any of its children. */
  branchIdIn(workflowId: string): string {
    return /^[^/]*/.exec(workflowId.slice(this.queue.length + 1))?.[0] ?? '';
  }

  /** The prefix of all refs that ralph keeps on the remote, other than branches. */
  get refs(): string {
    return `refs/ralph/team/${this.key.id}`;
  }

  path(...parts: string[]): string {
    return this.home.path('remote', `${this.id}-${this.key.id}`, ...parts);
  }

  /** Runs a git command that contacts the remote, with a timeout and without password prompts. */
  attempt(git: Git, args: readonly string[], timeoutMs = TIMEOUT_MS): Promise<GitResult> {
    return git.attempt(args, {
      // ralph uploads LFS files itself (see `uploadLfs`), because LFS's pre-push hook may not be installed.
      env: { GIT_LFS_SKIP_PUSH: '1', GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' },
      timeoutMs,
    });
  }

  async run(git: Git, args: readonly string[], timeoutMs?: number): Promise<string> {
    const result = await this.attempt(git, args, timeoutMs);
    if (!result.ok) throw this.failure(result);
    return result.stdout.toString();
  }

  /**
   * Describes a failed fetch or push. A refused push is an Obstacle too, because it may be temporary, for
   * example during server maintenance.
   */
  failure({ stdout, stderr }: GitResult): Obstacle {
    const summarize = (text: string): string => oneLine(withoutCredentials(text), 400);
    if (!/failed to push some refs/.test(stderr))
      return new Obstacle(
        `git cannot reach ${this.name}: ${summarize(stderr)}`,
        'Check the URL, the network, and that git can fetch and push there without asking for a password.',
      );
    const lines = `${stdout}\n${stderr}`.split('\n');
    const reasons = lines.filter(
      (line) => !/^To |^Done$|atomic (?:push|trans)|failed to push some/.test(line),
    );
    return new Obstacle(
      `A push to ${this.name} was refused: ${summarize(reasons.map((line) => line.replace(/^!\t\w*:/, '')).join(' '))}`,
      "Fix the problem that the hook or the server reports. ralph must be able to push to the run's branch and under refs/ralph/.",
    );
  }

  /** Uploads the LFS content of commits that are about to be pushed. `revisions` are arguments for `git rev-list`. */
  async uploadLfs(store: LfsStore, remote: string, revisions: readonly string[]): Promise<void> {
    const failed = await store.upload(remote, revisions);
    if (failed)
      throw new Obstacle(
        `git cannot upload LFS files to ${this.name}: ${oneLine(withoutCredentials(`${failed.stdout} ${failed.stderr}`), 400)}`,
        'Check that git-lfs is installed, and that `git lfs push` works there without asking for a password.',
      );
  }

  /** Maps each remote ref that matches the patterns to its commit. */
  async list(git: Git, ...patterns: string[]): Promise<Map<string, string>> {
    const rows = (await this.run(git, ['ls-remote', this.url, ...patterns])).matchAll(/^(\w+)\t(.+)$/gm);
    return new Map([...rows].map(([, commit = '', ref = '']) => [ref, commit]));
  }
}
