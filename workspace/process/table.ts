import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** When it started, in the system's own terms: a number that grows with time, then which boot it was. */
  start: string;
}

/** The live processes of this machine. Zombies are not among them. */
export interface ProcessTable {
  all(): ProcessRow[];
  one(pid: number): ProcessRow | undefined;
  /** Those of `rows` that have this `NAME=value` in their environment. */
  marked(rows: readonly ProcessRow[], variable: string): ProcessRow[];
}

/** Any process can end, or belong to someone else, at the moment it is read. */
function orNothing(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

const readProc = (path: string): string => orNothing(() => readFileSync(`/proc/${path}`, 'latin1'));
const statBuffer = Buffer.alloc(1024);

/** Every process's is read after every step, and readFileSync takes several times as long. */
function readStat(pid: number): string {
  const file = openSync(`/proc/${pid}/stat`, 'r');
  try {
    return statBuffer.toString('latin1', 0, readSync(file, statBuffer));
  } finally {
    closeSync(file);
  }
}

let bootId: string | undefined;

/** For Linux, where containers often lack `ps` and its start times drift with the clock. */
const procTable: ProcessTable = {
  all: () =>
    readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && procTable.one(Number(name))) || []),
  one(pid) {
    const stat = orNothing(() => readStat(pid));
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

/** For macOS. */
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
