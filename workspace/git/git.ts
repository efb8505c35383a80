import { existsSync, writeFileSync } from 'node:fs';
import type { SimpleGit } from 'simple-git';
import { UserError } from '../../domain/errors.ts';
import { withScratchFile } from '../store/scratch.ts';
import { launch } from './launcher.ts';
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

/** Runs git commands in one folder. `config` holds `name=value` settings that apply to each command. */
export class Git {
  constructor(
    readonly cwd: string,
    private readonly config: readonly string[] = [],
  ) {}

  /**
   * Returns a `Git` for the same folder that runs none of the user's hooks. Use it for ralph's own refs and
   * worktrees.
   */
  withoutHooks(): Git {
    return new Git(this.cwd, [...this.config, 'core.hooksPath=/dev/null']);
  }

  /** Returns the full command line, for a git command that must run as a supervised process. */
  argv(args: readonly string[]): string[] {
    return ['git', ...NO_AUTO_GC, ...this.config.flatMap((setting) => ['-c', setting]), ...args];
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
