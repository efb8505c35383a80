import { existsSync, writeFileSync } from 'node:fs';
import type { SimpleGit } from 'simple-git';
import { UserError } from '../../domain/errors.ts';
import { withScratchFile } from '../store/scratch.ts';

import { filterError, isFilterMissing } from './filters/errors.ts';
import { launch } from './launcher/launcher.ts';
import { encodePaths, splitFields } from './paths.ts';

export interface GitOptions {
  input?: string | Uint8Array;
  env?: Record<string, string>;
  timeoutMs?: number;
}

export interface GitResult {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
}

const NOT_FOUND = 127;
/** The default timeout. It exists for a hook, a filter or a signing prompt that never returns. */
const TIMEOUT_MS = 20 * 60_000;

/**
 * Turns off automatic garbage collection, which would slow a run down. The user's next git command does it
 * instead.
 */
const NO_AUTO_GC = ['-c', 'maintenance.auto=false', '-c', 'gc.auto=0'];
/** With reftable, all writers of refs share one lock, for which git by default waits only 100 ms. */
const WAIT_FOR_REFS = ['-c', 'reftable.lockTimeout=3000'];
/** An agent may write LF where the user's settings ask for CRLF. Git converts such a file, and must not refuse it. */
const ANY_LINE_ENDINGS = ['-c', 'core.safecrlf=false'];

/** The hooks that `git commit` runs. */
export const COMMIT_HOOKS = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit'];
/** `hook.EVENT.enabled` turns off the hooks that are defined in git's settings rather than by a file. */
const NO_HOOKS = [
  'core.hooksPath=/dev/null',
  ...['reference-transaction', 'post-index-change', 'post-checkout', ...COMMIT_HOOKS].map(
    (event) => `hook.${event}.enabled=false`,
  ),
];

/**
 * Runs git commands in one folder. It runs none of the user's hooks unless it is asked to, because a hook may
 * run an agent's code.
 */
export class Git {
  /** `config` holds `name=value` settings, and `options` git's own options, for each command. */
  constructor(
    readonly cwd: string,
    private readonly config: readonly string[] = [],
    private readonly options: readonly string[] = [],
    private readonly hooks: readonly string[] = NO_HOOKS,
  ) {}

  /** Returns a `Git` for the same folder that runs the user's hooks, or those that `settings` name. */
  withHooks(settings: readonly string[] = []): Git {
    return new Git(this.cwd, this.config, this.options, settings);
  }

  /** Returns the full command line, for a git command that must run as a supervised process. */
  argv(args: readonly string[]): string[] {
    const settings = [...this.config, ...this.hooks].flatMap((setting) => ['-c', setting]);
    return [
      'git',
      ...this.options,
      ...NO_AUTO_GC,
      ...WAIT_FOR_REFS,
      ...ANY_LINE_ENDINGS,
      ...settings,
      ...args,
    ];
  }

  /** Runs a command that may fail as a normal outcome. A non-zero exit is returned as `ok: false`. */
  async attempt(
    args: readonly string[],
    { input, env, timeoutMs = TIMEOUT_MS }: GitOptions = {},
  ): Promise<GitResult> {
    const { cwd } = this;
    const { exitCode, stdout, stderr } = await (input === undefined
      ? launch(this.argv(args), { cwd, env, timeoutMs })
      : withScratchFile((stdin) => {
          writeFileSync(stdin, typeof input === 'string' ? encodePaths(input) : input);
          return launch(this.argv(args), { cwd, env, stdin, timeoutMs });
        }));
    // A plain Error is retried, and the retry recreates a deleted worktree.
    if (exitCode === NOT_FOUND && !existsSync(cwd)) throw new Error(`The folder ${cwd} no longer exists.`);
    if (exitCode === NOT_FOUND) throw new UserError('Cannot run git.', 'Check that it is on PATH.');
    return { ok: exitCode === 0, stdout, stderr: stderr.toString().trim() };
  }

  /** Returns the output without its final newline, and throws on a non-zero exit. */
  async run(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, '');
  }

  async bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    const { ok, stdout, stderr } = await this.attempt(args, options);
    if (!ok && isFilterMissing(stderr)) throw filterError(stderr);
    if (!ok) throw new Error(`git ${args[0]} failed in ${this.cwd}: ${stderr || stdout.toString()}`);
    return stdout;
  }

  /** Returns the output without its final newline, or null on a non-zero exit. */
  async ask(args: readonly string[], options?: GitOptions): Promise<string | null> {
    const { ok, stdout } = await this.attempt(args, options);
    return ok ? stdout.toString().replace(/\n$/, '') : null;
  }

  /** Returns the fields that a command prints with `-z`. Use `diskPath` to open a path among them. */
  async list(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return splitFields(await this.bytes(args, options));
  }

  /**
   * Returns a simple-git client, for read-only commands whose output needs parsing. By default simple-git
   * treats a failure with no error output as success, so the exit code is checked here.
   * @internal
   */
  async parsed(): Promise<SimpleGit> {
    const { simpleGit } = await import('simple-git');
    return simpleGit({
      baseDir: this.cwd,
      binary: ['git', '--no-optional-locks'],
      errors: (error, { exitCode, stdErr }) => error ?? (exitCode === 0 ? undefined : Buffer.concat(stdErr)),
    });
  }
}

/** A pathspec that means exactly this path. */
export function literal(path: string): string {
  return `:(top,literal)${path}`;
}
