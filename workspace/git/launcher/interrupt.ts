import { setTimeout as sleep } from 'node:timers/promises';
import { signalPid } from '../../process/identity.ts';
import { timeAwakeSince } from '../../process/sleep.ts';
import { processTable } from '../../process/table.ts';

const POLL_MS = 50;
/** How long a process has between SIGTERM and SIGKILL. */
const KILL_AFTER_MS = 1000;
/** How long git has to exit by itself once its descendants are being ended. */
const SIGNAL_GIT_AFTER_MS = 3000;

/**
 * Ends the git command that is the child of the shell `shellPid`. Git's descendants (a hook, a signing program,
 * ssh) are ended first: git then fails in its normal way, and removes its locks. Git itself is signalled only
 * if it still does not exit, because a signal could stop it halfway through updating files.
 */
export async function interruptCommand(shellPid: number, hasExited: () => boolean): Promise<void> {
  const began = Date.now();
  /** When each process was sent SIGTERM, by pid and start time. */
  const terminatedAt = new Map<string, number>();
  for (; ; await sleep(POLL_MS)) {
    const rows = processTable.all();
    const git = rows.filter(({ parent }) => parent === shellPid);
    // A process that ignored SIGTERM is no longer a descendant once its parent has exited.
    const tree = new Set([...git, ...rows.filter(({ pid, start }) => terminatedAt.has(`${pid} ${start}`))]);
    // A Set's iterator also visits members that are added during the loop, so this finds all descendants.
    for (const { pid } of tree) for (const row of rows) if (row.parent === pid) tree.add(row);
    const waitedMs = timeAwakeSince(began);
    // A process that is blocked in the kernel survives SIGKILL, so the wait is limited.
    if ((tree.size === 0 && hasExited()) || waitedMs > SIGNAL_GIT_AFTER_MS + 2 * KILL_AFTER_MS) return;

    for (const row of tree) {
      if (git.includes(row) && waitedMs < SIGNAL_GIT_AFTER_MS) continue;
      const key = `${row.pid} ${row.start}`;
      const since = terminatedAt.get(key);
      if (since === undefined) {
        terminatedAt.set(key, Date.now());
        signalPid(row.pid, 'SIGTERM');
      } else if (timeAwakeSince(since) >= KILL_AFTER_MS) signalPid(row.pid, 'SIGKILL');
    }
  }
}
