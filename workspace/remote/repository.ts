import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { Obstacle, UserError } from '../../domain/errors.ts';
import { SHARED_PREFIX } from '../../domain/remote/lease.ts';
import { oneLine, slug } from '../../domain/text.ts';
import type { Git, GitResult } from '../git/git.ts';
import { digest } from '../store/digest.ts';
import type { Home } from '../store/home.ts';
import { TeamKey } from './key.ts';

/** For a fetch or a push whose other end has gone silent. */
const TIMEOUT_MS = 5 * 60_000;

const withoutLogin = (text: string): string => text.replace(/\/\/[^/@\s]+@/g, '//');

/** The same for the SSH and the HTTPS address of a repository. */
export function nameOfUrl(url: string): string {
  const [, host, path] =
    /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=\/))?[:/](?!\/\/)\/?(.*)/.exec(url) ?? [];
  const name = host ? `${host}/${path}`.toLowerCase() : url.replace(/^file:\/\//, '');
  return name.replace(/\/*(?:\.git)?\/*$/, '');
}

/** Among the runs of a repository, those of one branch. */
export const branchIdOf = (branch: string): string =>
  `${slug(branch.replace(/^ralph\//, ''), 30)}-${digest(branch, 6)}`;

/** A git remote that a team's workers serve, and the names that all its hosts derive from it. */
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
      throw new UserError(`${oneLine(url)} is no repository.`, 'Give the URL that you clone.');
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

  /** Of the run that a workflow, or any of its children, belongs to. */
  branchIdIn(workflowId: string): string {
    return /^[^/]*/.exec(workflowId.slice(this.queue.length + 1))?.[0] ?? '';
  }

  /** Holds all that ralph keeps on the remote, but for the branches. */
  get refs(): string {
    return `refs/ralph/team/${this.key.id}`;
  }

  path(...parts: string[]): string {
    return this.home.path('remote', `${this.id}-${this.key.id}`, ...parts);
  }

  /** For a git command that talks to the remote, and must never wait for a password. */
  attempt(git: Git, args: readonly string[], timeoutMs = TIMEOUT_MS): Promise<GitResult> {
    return git.attempt(args, {
      env: { GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' },
      timeoutMs,
    });
  }

  async run(git: Git, args: readonly string[], timeoutMs?: number): Promise<string> {
    const result = await this.attempt(git, args, timeoutMs);
    if (!result.ok) throw this.failure(result);
    return result.stdout.toString();
  }

  /** A refusal may pass too, as that of a server under maintenance does. */
  failure({ stdout, stderr }: GitResult): Obstacle {
    const said = (text: string): string => oneLine(withoutLogin(text), 400);
    if (!/failed to push some refs/.test(stderr))
      return new Obstacle(
        `git cannot reach ${this.name}: ${said(stderr)}`,
        'Check the URL, the network, and that git can fetch and push there without asking for a password.',
      );
    const lines = `${stdout}\n${stderr}`.split('\n');
    const reasons = lines.filter(
      (line) => !/^To |^Done$|atomic (?:push|trans)|failed to push some/.test(line),
    );
    return new Obstacle(
      `A push to ${this.name} was refused: ${said(reasons.map((line) => line.replace(/^!\t\w*:/, '')).join(' '))}`,
      "Put right what the hook or the server says. ralph must be able to push to the run's branch and under refs/ralph/.",
    );
  }

  /** The remote's refs that match, each with its commit. */
  async list(git: Git, ...patterns: string[]): Promise<Map<string, string>> {
    const rows = (await this.run(git, ['ls-remote', this.url, ...patterns])).matchAll(/^(\w+)\t(.+)$/gm);
    return new Map([...rows].map(([, commit = '', ref = '']) => [ref, commit]));
  }
}
