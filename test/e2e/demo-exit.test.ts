import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { demoProcesses } from '../support/demo.ts';
import { isRunning, ownSandbox, until } from '../support/e2e.ts';

test.each([
  ['SIGINT', 'a task is being built', 'T1'],
  ['SIGINT', 'the pull request is followed', 'pull_request_status'],
  ['SIGKILL', 'a task is being built', 'T1'],
])('%s while %s leaves no process of `ralph demo --json`', async (signal, _, shown) => {
  const sandbox = ownSandbox();
  const running = sandbox.start(['demo', '--json']);
  await until(() => running.stdout.includes(`"${shown}"`), shown);
  const { TMPDIR } = sandbox.env;
  const home = join(
    TMPDIR,
    readdirSync(TMPDIR).find((name) => name.startsWith('ralph-demo-')),
    'home',
  );
  const pids = await demoProcesses(sandbox, home);
  expect(pids.length).toBeGreaterThan(2);

  running.child.kill(signal);
  const result = await running.done;
  expect(result.code).not.toBe(0);
  expect(result.events().every(({ event }) => event)).toBe(true);
  await until(() => !pids.some(isRunning));
  expect(await demoProcesses(sandbox, home)).toEqual([]);
});
