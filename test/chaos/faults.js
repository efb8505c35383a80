import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/sandbox.js';

/** Returns whether there was anything to hit. */
function signal(pids, name) {
  const sent = pids.filter((pid) => {
    try {
      return process.kill(pid, name);
    } catch {
      return false;
    }
  });
  return sent.length > 0;
}

async function deleteWorktree(project, slot) {
  const listed = project.git('worktree', 'list', '--porcelain');
  const [, worktree] = new RegExp(`^worktree (.*slots/${slot}/.*)$`, 'm').exec(listed);
  // ralph may write a file there meanwhile, which only a new pass deletes.
  await until(() => {
    try {
      rmSync(worktree, { recursive: true, force: true });
      return true;
    } catch (error) {
      if (error.code !== 'ENOTEMPTY') throw error;
      return false;
    }
  });
}

const EVERYTHING = ['cli', 'supervisor', 'keeper', 'worker', 'server'];
export const KILLS = [['cli'], ['worker'], ['worker'], ['server'], ['cli', 'worker', 'server'], EVERYTHING];
export const kill = (round, roles) => signal(round.pids(...roles), 'SIGKILL');

/** Each strikes once in a round of its own. */
export const FAULTS = {
  'frozen worker': (round) => signal(round.pids('worker'), 'SIGSTOP'),
  'frozen server': (round) => signal(round.pids('server'), 'SIGSTOP'),
  // Git creates a lock exclusively. Emptying a lock that git holds would corrupt the ref instead.
  'stale git lock': ({ project }) =>
    until(() => {
      try {
        writeFileSync(project.path('.git/refs/heads/ralph/main.lock'), '', { flag: 'wx' });
        return true;
      } catch (error) {
        if (error.code !== 'EEXIST') throw error;
        return false;
      }
    }),
  // The builder's worktree is deleted first, and then the worktree of the checks while a check runs there.
  async 'deleted worktree'({ project }) {
    await deleteWorktree(project, '1');
    const before = project.note('checks');
    await until(() => project.note('checks') !== before, 'a check');
    await deleteWorktree(project, 'check-1');
  },
  'deleted database'(round) {
    const database = join(round.sandbox.env.RALPH_HOME, 'engine/temporal.db');
    for (const suffix of ['', '-wal', '-shm']) rmSync(database + suffix, { force: true });
    kill(round, ['server']);
  },
  async 'full disk'({ sandbox }) {
    const filler = join(sandbox.dir, 'filler');
    try {
      for (;;) appendFileSync(filler, Buffer.alloc(4 << 20));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
    await sleep(6000);
    rmSync(filler);
  },
};
