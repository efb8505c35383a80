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
  /** An environment variable, as `NAME=value`, that all descendants of the root inherit. */
  marker: string;
  /** The root has only just exited, so no unrelated process can have reused its process group id. */
  justEnded?: boolean;
}

/**
 * Ends a process and all its descendants, with SIGTERM and then SIGKILL. Agent CLIs start their shells in new
 * sessions, so descendants are found by parent, by process group and by the marker variable.
 */
export async function stopTree(
  tree: Tree,
  table: ProcessTable = processTable,
  graceMs = GRACE_MS,
): Promise<void> {
  const began = Date.now();
  const known = new Map([[tree.root.pid, tree.root.start]]);
  const sentSigterm = new Set<number>();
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
      else if (!sentSigterm.has(pid)) signalPid(pid, 'SIGTERM');
      sentSigterm.add(pid);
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
  // A Set's iterator also visits members that are added during the loop, so this finds all descendants.
  for (const { pid } of members) {
    for (const row of rows) if (row.parent === pid || row.group === pid) members.add(row);
  }
  return [...members];
}
