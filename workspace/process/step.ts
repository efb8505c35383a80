import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { JsonFile, makeFolder, readIfPresent } from '../files.ts';
import { closeLog } from '../store/run-files/logs.ts';
import { childEnvironment } from './environment.ts';
import { identify, identitySchema, isAlive, signalPid } from './identity.ts';
import { stopTree } from './stop-tree.ts';

export interface CommandLine {
  argv: readonly string[];
  cwd: string;
  /** Added to the worker's environment. A variable whose value is undefined is removed. */
  env?: NodeJS.ProcessEnv;
  /** `stdin`, `stdout` and `stderr` are file paths. Output is appended. */
  stdin?: string;
  stdout: string;
  stderr?: string;
}

const endSchema = z.object({
  /**
   * `lingered`: the process gave its result but did not exit. `flood`: it printed too much. `vanished`: its
   * wrapper shell was killed. `cut`: the `follow` callback asked to stop it.
   */
  how: z.enum(['exited', 'timeout', 'idle', 'lingered', 'flood', 'vanished', 'cut']),
  exitCode: z.number().nullable(),
  durationMs: z.number(),
});
export type StepEnd = z.infer<typeof endSchema>;

const recordSchema = z.object({
  version: z.literal(1),
  shell: identitySchema,
  token: z.string(),
  startedAt: z.number(),
  logs: z.array(z.string()),
  end: endSchema.nullable(),
});

/**
 * The wrapper shell starts the command only after reading a line from the worker, which sends the line once
 * the pid is on disk. So a worker that dies at any point never leaves an unrecorded process.
 */
const WRAPPER =
  'read -r go || exit; status=$1 in=$2 out=$3 err=$4; shift 4; (exec "$@") <"$in" >>"$out" 2>>"$err"; echo $? >"$status"';
const MARKER = 'RALPH_STEP';

/**
 * A detached process that outlives the worker. Its pid and result are stored in files, so that a new worker
 * can adopt it.
 */
export class DetachedStep {
  private readonly record: JsonFile<z.infer<typeof recordSchema>>;
  private readonly statusFile: string;
  /**
   * Settles when the process exits, so that the supervisor need not wait for its next poll. Undefined for an
   * adopted process.
   */
  exited: Promise<unknown> | undefined;

  constructor(folder: string, name: string) {
    this.record = new JsonFile(join(folder, `${name}.json`), recordSchema);
    this.statusFile = join(folder, `${name}.status`);
  }

  get end(): StepEnd | null {
    return this.record.read()?.end ?? null;
  }

  get exitCode(): number | null {
    const status = readIfPresent(this.statusFile)?.toString();
    return status?.endsWith('\n') ? Number(status) : null;
  }

  /** The pid of the wrapper shell, or null if it is not running. */
  get pid(): number | null {
    const shell = this.record.read()?.shell;
    return isAlive(shell) ? shell.pid : null;
  }

  /** Whether there is a running process or a stored result to adopt. */
  get adoptable(): boolean {
    const record = this.record.read();
    return record !== null && (record.end !== null || isAlive(record.shell) || this.exitCode !== null);
  }

  /**
   * `running(true)` also checks the start time, which runs `ps` on macOS. `running(false)` is cheap, but
   * reports a zombie or a reused pid as running.
   */
  watchHandle(): { startedAt: number; running(exact: boolean): boolean } {
    const record = this.record.read();
    if (!record) throw new Error(`${this.record.path} is missing.`);
    const { shell, startedAt } = record;
    return { startedAt, running: (exact) => (exact ? isAlive(shell) : signalPid(shell.pid, 0)) };
  }

  start({ argv, cwd, env, stdin = '/dev/null', stdout, stderr = stdout }: CommandLine): void {
    makeFolder(dirname(stdout));
    mkdirSync(cwd, { recursive: true });
    const token = randomUUID();
    const child = execa(
      '/bin/sh',
      ['-c', WRAPPER, 'ralph', this.statusFile, stdin, stdout, stderr, ...argv],
      {
        cwd,
        env: childEnvironment(cwd, { ...env, [MARKER]: token }),
        extendEnv: false,
        detached: true,
        cleanup: false,
        reject: false,
        stdio: ['pipe', 'ignore', 'ignore'],
      },
    );
    try {
      const shell = identify(child.pid);
      if (!shell) throw new Error(`Cannot start a shell in ${cwd}.`);
      this.record.write({
        version: 1,
        shell,
        token,
        startedAt: Date.now(),
        logs: [...new Set([stdout, stderr])],
        end: null,
      });
      child.stdin.write('go\n');
    } finally {
      child.stdin?.end();
    }
    this.exited = child;
  }

  /** Ends the process and its descendants if any still run, then stores the result. */
  async finish(end: StepEnd): Promise<StepEnd> {
    const record = this.record.read();
    if (!record) return end;
    await stopTree({
      root: record.shell,
      marker: `${MARKER}=${record.token}`,
      justEnded: this.exited !== undefined,
    });
    for (const log of record.logs) closeLog(log);
    this.record.write({ ...record, end });
    return end;
  }

  /** Ends the process if it still runs, and deletes its records, so that the step can run again. */
  async discard(): Promise<void> {
    const record = this.record.read();
    if (!record) return;
    if (!record.end) {
      await stopTree({ root: record.shell, marker: `${MARKER}=${record.token}` });
      for (const log of record.logs) closeLog(log);
    }
    rmSync(this.statusFile, { force: true });
    rmSync(this.record.path, { force: true });
  }
}

export function stepNames(folder: string): string[] {
  const records = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith('.json')) : [];
  return records.map((file) => file.slice(0, -'.json'.length));
}

export function liveSteps(folder: string): { name: string; pid: number }[] {
  return stepNames(folder).flatMap((name) => {
    const { pid } = new DetachedStep(folder, name);
    return pid === null ? [] : { name: name.replace(/-[\da-f-]{36,}$/, ''), pid };
  });
}

export async function discardSteps(
  folder: string,
  { keepResults }: { keepResults?(name: string): boolean } = {},
): Promise<void> {
  await Promise.all(
    stepNames(folder).map((name) => {
      const step = new DetachedStep(folder, name);
      const { exitCode, end } = step;
      if (!keepResults?.(name) || (exitCode === null && !end)) return step.discard();
      return end ?? step.finish({ how: 'exited', exitCode, durationMs: 0 });
    }),
  );
}
