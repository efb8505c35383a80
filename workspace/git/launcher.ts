import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { formatDuration, shellQuote } from '../../domain/text.ts';
import { childEnvironment } from '../process/environment.ts';

const TIMED_OUT = 124;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Launched {
  exitCode: number;
  stdout: Buffer;
  stderr: Buffer;
}

/**
 * Runs short commands from a shell that stays alive. Node forks itself to start a process, which for a
 * worker takes several times as long as a git command does; a shell forks in no time.
 */
class Launcher {
  private readonly shell = execa('/bin/sh', [], {
    cwd: '/',
    env: childEnvironment('/'),
    extendEnv: false,
    buffer: false,
    cleanup: false,
    // A group of its own, so that a command can be ended with all that it started.
    detached: true,
    reject: false,
  });

  get usable(): boolean {
    return this.shell.exitCode === null && this.shell.signalCode === null && !this.shell.stdout.destroyed;
  }

  async run(script: string, timeoutMs: number): Promise<Launched> {
    const { stdin, stdout, stderr } = this.shell;
    const end = randomUUID();
    this.holdProcess(true);
    stdin.write(`(${script}) </dev/null; printf '%03d${end}' $?; printf ${end} >&2\n`);
    let timedOut = false;
    const timer = setTimeout(
      () => {
        timedOut = true;
        // On SIGTERM git removes its lock files.
        if (this.usable && this.shell.pid) process.kill(-this.shell.pid, 'SIGTERM');
        for (const stream of [stdout, stderr]) stream.destroy();
      },
      Math.min(timeoutMs, LONGEST_TIMER_MS),
    );
    try {
      const [out, err] = await Promise.all([readUntil(stdout, end), readUntil(stderr, end)]);
      return { exitCode: Number(out.subarray(-3)), stdout: out.subarray(0, -3), stderr: err };
    } catch (error) {
      if (!timedOut) throw error;
      return {
        exitCode: TIMED_OUT,
        stdout: Buffer.alloc(0),
        stderr: Buffer.from(`it timed out after ${formatDuration(timeoutMs)}`),
      };
    } finally {
      clearTimeout(timer);
      this.holdProcess(false);
    }
  }

  /** An idle shell does not keep Node running, and exits when Node does. */
  private holdProcess(hold: boolean): void {
    const { stdin, stdout, stderr } = this.shell;
    for (const handle of [this.shell, stdin as Socket, stdout as Socket, stderr as Socket]) {
      handle[hold ? 'ref' : 'unref']();
    }
  }
}

function readUntil(stream: Readable, end: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let tail = Buffer.alloc(0);
    const closed = (): void => reject(new Error('The shell that runs git was ended.'));
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      const window = Buffer.concat([tail, chunk]);
      tail = window.subarray(-end.length);
      if (!window.includes(end)) return;
      stream.off('data', take).off('close', closed);
      const all = Buffer.concat(chunks);
      resolve(all.subarray(0, all.lastIndexOf(end)));
    };
    stream.on('data', take).once('close', closed);
  });
}

let idle: Launcher[] = [];

/** Every word is quoted, so none is ever read as shell syntax. `stdin` names a file. */
export async function launch(
  argv: readonly string[],
  {
    cwd,
    env = {},
    stdin,
    timeoutMs,
  }: { cwd: string; env?: Record<string, string>; stdin?: string; timeoutMs: number },
): Promise<Launched> {
  const assignments = Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)};`);
  const redirect = stdin === undefined ? '' : `<${shellQuote(stdin)}`;
  idle = idle.filter((launcher) => launcher.usable);
  const launcher = idle.pop() ?? new Launcher();
  const result = await launcher.run(
    `cd ${shellQuote(cwd)} || exit 127; ${assignments.join(' ')} exec ${argv.map(shellQuote).join(' ')} ${redirect}`,
    timeoutMs,
  );
  idle.push(launcher);
  return result;
}
