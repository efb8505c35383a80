import { setTimeout as sleep } from 'node:timers/promises';
import { type Identity, signalPid } from './identity.ts';
import { timeAwakeSince } from './sleep.ts';
import { type ProcessRow, type ProcessTable, processTable } from './table.ts';

const GRACE_MS = 3000;
/** A process stuck in the kernel survives even SIGKILL. */
const GIVE_UP_MS = 15_000;
const POLL_MS = 20;

export interface Tree {
  root: Identity;
  /** A `NAME=value` that the root passed down to everything it started. */
  marker: string;
  /** The root is known to have ended only just now, so no other process can have taken its group's id. */
  justEnded?: boolean;
}

/**
 * Ends a process and all that it started: SIGTERM, then SIGKILL, until none is left. Agent CLIs run their
 * shells in sessions of their own, so descendants are found by parent, by group and by the marker.
 */
export async function stopTree(
  tree: Tree,
  table: ProcessTable = processTable,
  graceMs = GRACE_MS,
): Promise<void> {
  const began = Date.now();
  const known = new Map([[tree.root.pid, tree.root.start]]);
  const asked = new Set<number>();
  for (
    let members = findMembers(tree, table, known);
    members.length > 0;
    members = findMembers(tree, table, known)
  ) {
    const waited = timeAwakeSince(began);
    if (waited > GIVE_UP_MS) throw new Error(`Cannot end the process ${members[0]?.pid}.`);
    for (const { pid, start } of members) {
      known.set(pid, start);
      if (waited >= graceMs) signalPid(pid, 'SIGKILL');
      else if (!asked.has(pid)) signalPid(pid, 'SIGTERM');
      asked.add(pid);
    }
    await sleep(POLL_MS);
  }
}

function findMembers(tree: Tree, table: ProcessTable, known: ReadonlyMap<number, string>): ProcessRow[] {
  const began = Number.parseInt(tree.root.start, 10);
  const rows = table
    .all()
    .filter(({ pid, start }) => pid !== process.pid && Number.parseInt(start, 10) >= began);
  const members = new Set([
    ...rows.filter(
      (row) => known.get(row.pid) === row.start || (tree.justEnded && row.group === tree.root.pid),
    ),
    ...table.marked(rows, tree.marker),
  ]);
  // A set's iterator visits what is added meanwhile, so this reaches every generation.
  for (const { pid } of members) {
    for (const row of rows) if (row.parent === pid || row.group === pid) members.add(row);
  }
  return [...members];
}
