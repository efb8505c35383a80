import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /**
   * The start time in the system's own units: a number that grows with time, followed on Linux by the boot
   * id.
   */
  start: string;
}

/** The running processes of this machine, without zombies. */
export interface ProcessTable {
  all(): ProcessRow[];
  one(pid: number): ProcessRow | undefined;
  /** Returns the rows whose process has this `NAME=value` in its environment. */
  marked(rows: readonly ProcessRow[], variable: string): ProcessRow[];
}

/**
 * Returns an empty string if the read fails, because a process may have just exited or may belong to another
 * user.
 */
function readOrEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

const readProc = (path: string): string => readOrEmpty(() => readFileSync(`/proc/${path}`, 'latin1'));
const statBuffer = Buffer.alloc(1024);

/** Avoids readFileSync, which is several times slower. This file is read for every process after every step. */
function readStat(pid: number): string {
  const file = openSync(`/proc/${pid}/stat`, 'r');
  try {
    return statBuffer.toString('latin1', 0, readSync(file, statBuffer));
  } finally {
    closeSync(file);
  }
}

let bootId: string | undefined;

/**
 * Linux uses /proc, because many containers have no `ps`, and the start times from `ps` shift when the clock
 * changes.
 */
const procTable: ProcessTable = {
  all: () =>
    readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && procTable.one(Number(name))) || []),
  one(pid) {
    const stat = readOrEmpty(() => readStat(pid));
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || fields[0] === 'Z' || fields[0] === 'X') return undefined;
    bootId ??= readProc('sys/kernel/random/boot_id').trim();
    return { pid, parent: Number(fields[1]), group: Number(fields[2]), start: `${fields[19]} ${bootId}` };
  },
  marked: (rows, variable) => rows.filter(({ pid }) => readProc(`${pid}/environ`).includes(variable)),
};

function ps(...args: string[]): string[] {
  const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' };
  return execFileSync('ps', args, { env, encoding: 'utf8', maxBuffer: 1 << 28 }).split('\n');
}

/** macOS has no /proc, so it uses `ps`. */
export const psTable: ProcessTable = {
  all: () =>
    ps('-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'pgid=', '-o', 'stat=', '-o', 'lstart=').flatMap((line) => {
      const [pid, parent, group, state, ...start] = line.trim().split(/\s+/);
      if (!state || state.startsWith('Z')) return [];
      return {
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        start: String(Date.parse(`${start.join(' ')} UTC`)),
      };
    }),
  one: (pid) => psTable.all().find((row) => row.pid === pid),
  marked(rows, variable) {
    const lines = ps('axeww', '-o', 'pid=', '-o', 'command=').filter((line) => line.includes(variable));
    const pids = new Set(lines.map((line) => Number.parseInt(line, 10)));
    return rows.filter(({ pid }) => pids.has(pid));
  },
};

export const processTable: ProcessTable = process.platform === 'linux' ? procTable : psTable;
