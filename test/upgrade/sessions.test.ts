// The released ralph starts each session of the built-in agent, and this version continues it.
import { expect, test } from 'vitest';
import { DONE, run, withModel, write } from '../support/agent.ts';
import { ownSandbox, sharedSandbox, until } from '../support/e2e.ts';
import { installRelease, OLD } from './support.ts';

const sandbox = sharedSandbox();
const HOLD = 'echo ran >> $NOTES/runs; until [ -e $NOTES/go ]; do sleep 0.05; done; echo released';

test('a session that waits for an answer takes it, and then a further request', async () => {
  const { start, agent, requests } = await withModel(
    sandbox,
    [['ask_user', { question: 'Which unit?' }], 'So.'],
    { trusts: false, settings: '[hooks]\nstop = "true"' },
  );
  expect((await start(['agent', 'Measure it'], OLD).done).stdout).toContain('Which unit?');

  const answered = await agent('--resume', 'in furlongs');
  expect(answered.code, answered.output).toBe(0);
  expect((await agent('--resume', 'Once more')).code).toBe(0);
  expect(requests).toHaveLength(3);
  expect(requests[2]).toMatch(/Measure it.*furlongs.*Once more/);
});

test('a request that lost its terminal continues, and its running command is adopted', async () => {
  const { project, start, requests } = await withModel(sandbox, [run(HOLD), write('a.txt'), DONE]);
  const running = start(['agent', 'Go', '--no-confirm'], OLD);
  await project.noted('runs');
  running.child.kill('SIGKILL');

  const resumed = start(['agent', '--resume', '--json']);
  await until(() => resumed.stdout);
  project.release();
  const result = await resumed.done;
  expect(result.code, result.output).toBe(0);
  expect([project.note('runs'), project.has('a.txt'), requests.length]).toEqual(['ran', true, 3]);
  expect(requests[1]).toContain('released');
});

test('after the files are replaced, the next worker finishes a request with no command from the user', async () => {
  const own = ownSandbox();
  const { installed, upgrade } = installRelease(own);
  const { project, start, requests } = await withModel(own, [run(HOLD), write('a.txt'), DONE]);
  const running = start(['agent', 'Go', '--no-confirm'], installed);
  await project.noted('runs');
  running.child.kill('SIGKILL');
  upgrade();
  process.kill((await own.engine()).workerPids[0], 'SIGKILL');
  project.release();

  await until(async () => (await project.ralph(['sessions', 'list'])).stdout.includes('Done'));
  expect([project.note('runs'), project.has('a.txt'), requests.length]).toEqual(['ran', true, 3]);
});

test("the release's checkpoints are listed and reverted to, and a named one outlives its session", async () => {
  const { project, start } = await withModel(sandbox, [write('a.txt'), DONE]);
  const { session } = (await start(['agent', 'Go', '--auto-checkpoint', '--json'], OLD).done).events()[0];
  await project.ralph(['checkpoint', 'create', 'mine', '--session'], OLD);
  const json = async (...args) => (await project.ralph([...args, '--json'])).json();

  expect((await json('checkpoint', 'revert', `${session}-1`)).removed).toEqual(['a.txt']);
  await until(async () => (await json('sessions', 'clean', '--older-than', '0')).removed.includes(session));
  expect((await json('checkpoint', 'list')).checkpoints).toMatchObject([{ name: 'mine' }]);
  expect((await json('checkpoint', 'revert', 'mine')).restored).toEqual(['a.txt']);
});
