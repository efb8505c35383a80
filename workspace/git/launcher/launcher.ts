import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { formatDuration, shellQuote } from '../../../domain/text.ts';
import { childEnvironment } from '../../process/environment.ts';
import { setAwakeTimeout } from '../../process/sleep.ts';
import { encodePaths } from '../paths.ts';
import { watchForCancellation } from './cancellation.ts';
import { interruptCommand } from './interrupt.ts';

const TIMED_OUT = 124;

export interface LaunchResult {
  exitCode: number;
  stdout: Buffer;
  stderr: Buffer;
}

/**
 * Runs short commands, one at a time, from a long-lived shell. A git call from a 200 MB worker takes about 2 ms
 * this way, 4 ms with `child_process` and 6 ms with execa, because Node has to fork the whole worker. The
 * shell can also pass on an argument that is not UTF-8, which Node cannot.
 */
class Launcher {
  private readonly shell = execa('/bin/sh', [], {
    cwd: '/',
    env: childEnvironment('/'),
    extendEnv: false,
    buffer: false,
    cleanup: false,
    // A separate process group keeps Ctrl-C in the terminal from stopping git halfway through a change.
    detached: true,
    reject: false,
  });

  get usable(): boolean {
    return this.shell.exitCode === null && this.shell.signalCode === null && this.shell.stdin.writable;
  }

  async run(script: string, timeoutMs: number): Promise<LaunchResult | 'timeout' | 'cancelled'> {
    const { stdin, stdout, stderr, pid } = this.shell;
    const end = randomUUID();
    this.keepNodeAlive(true);
    stdin.write(encodePaths(`(${script}) </dev/null; printf '%03d${end}' $?; printf ${end} >&2\n`));
    let exited = false;
    const output = Promise.all([readUntil(stdout, end), readUntil(stderr, end)]).finally(() => {
      exited = true;
    });
    let interrupt: (reason: 'timeout' | 'cancelled') => void;
    const interruption = new Promise<'timeout' | 'cancelled'>((resolve) => {
      interrupt = resolve;
    });
    const timeout = setAwakeTimeout(() => interrupt('timeout'), timeoutMs);
    const stopWatching = watchForCancellation(() => interrupt('cancelled'));
    try {
      const result = await Promise.race([output, interruption]);
      if (typeof result === 'string') {
        // The shell is not reused, because a process that survived the interruption could write to its pipes.
        stdin.end();
        if (pid) await interruptCommand(pid, () => exited);
        return result;
      }
      const [out, err] = result;
      return { exitCode: Number(out.subarray(-3)), stdout: out.subarray(0, -3), stderr: err };
    } finally {
      timeout.clear();
      stopWatching();
      this.keepNodeAlive(false);
    }
  }

  /** An idle shell must not keep Node running. The shell exits when Node closes its stdin. */
  private keepNodeAlive(keep: boolean): void {
    const { stdin, stdout, stderr } = this.shell;
    for (const handle of [this.shell, stdin as Socket, stdout as Socket, stderr as Socket]) {
      handle[keep ? 'ref' : 'unref']();
    }
  }
}

function readUntil(stream: Readable, end: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let tail = Buffer.alloc(0);
    const closed = (): void => reject(new Error('The shell that runs git exited unexpectedly.'));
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

/**
 * Runs a command to its end. Every argument is quoted, so none is read as shell syntax. `stdin` names a file.
 * A timeout is reported as a failed command; a cancellation (see `withCancellation`) throws.
 */
export async function launch(
  argv: readonly string[],
  {
    cwd,
    env = {},
    stdin,
    timeoutMs,
  }: { cwd: string; env?: Record<string, string>; stdin?: string; timeoutMs: number },
): Promise<LaunchResult> {
  const assignments = Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)};`);
  const redirect = stdin === undefined ? '' : `<${shellQuote(stdin)}`;
  idle = idle.filter((launcher) => launcher.usable);
  const launcher = idle.pop() ?? new Launcher();
  const result = await launcher.run(
    `cd ${shellQuote(cwd)} || exit 127; ${assignments.join(' ')} exec ${argv.map(shellQuote).join(' ')} ${redirect}`,
    timeoutMs,
  );
  if (result === 'cancelled') throw new Error(`A ${argv[0]} command in ${cwd} was cancelled.`);
  if (result === 'timeout') {
    const stderr = Buffer.from(`it timed out after ${formatDuration(timeoutMs)}`);
    return { exitCode: TIMED_OUT, stdout: Buffer.alloc(0), stderr };
  }
  idle.push(launcher);
  return result;
}
