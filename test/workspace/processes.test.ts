import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { stopTree } from '../../workspace/process/stop-tree.ts';
import { processTable, psTable } from '../../workspace/process/table.ts';
import { isRunning } from '../support/sandbox.js';

const ORPHAN = `const child = require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }); console.log(child.pid); child.unref()`;

test.each([
  ["this system's table", processTable],
  ['ps', psTable],
])('through %s, a tree is ended and a process that merely has its pid is not', async (_, table) => {
  const token = randomUUID();
  const env = { PATH: process.env.PATH, MARK: token, ORPHAN };
  const root = spawn('sh', ['-c', `trap '' TERM; "$0" -e "$ORPHAN"; sleep 600`, process.execPath], {
    env,
    detached: true,
  });
  const bystander = spawn('sleep', ['600']);
  onTestFinished(() => void bystander.kill());
  const orphan = Number((await once(root.stdout, 'data'))[0]);

  await stopTree({ root: { pid: bystander.pid, start: '1' }, marker: `MARK=${randomUUID()}` }, table, 0);
  await stopTree({ root: table.one(root.pid), marker: `MARK=${token}` }, table, 100);
  expect([root.pid, orphan, bystander.pid].map(isRunning)).toEqual([false, false, true]);
});
