import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** When it started, in the system's own terms. Only ever compared for equality. */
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
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

let bootId: string | undefined;

/** For Linux, where containers often lack `ps` and its start times drift with the clock. */
export const procTable: ProcessTable = {
  all: () =>
    readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && procTable.one(Number(name))) || []),
  one(pid) {
    const stat = readProc(`${pid}/stat`);
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || fields[0] === 'Z' || fields[0] === 'X') return undefined;
    bootId ??= readProc('sys/kernel/random/boot_id').trim();
    return { pid, parent: Number(fields[1]), group: Number(fields[2]), start: `${bootId} ${fields[19]}` };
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
      return { pid: Number(pid), parent: Number(parent), group: Number(group), start: start.join(' ') };
    }),
  one: (pid) => psTable.all().find((row) => row.pid === pid),
  marked(rows, variable) {
    const lines = ps('axeww', '-o', 'pid=', '-o', 'command=').filter((line) => line.includes(variable));
    const pids = new Set(lines.map((line) => Number.parseInt(line, 10)));
    return rows.filter(({ pid }) => pids.has(pid));
  },
};

export const processTable: ProcessTable = process.platform === 'linux' ? procTable : psTable;
