import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownSandbox, plan, runAll, until } from '../support/e2e.ts';
import { installRelease } from './support.ts';

test("a run that the release opened on the default profile's server stays there, and the next run does not", async () => {
  const [server, own] = [ownSandbox(), ownSandbox()];
  const { address } = (await server.ralph(['engine', 'start', '--json'])).json();
  own.env.TEMPORAL_CONFIG_FILE = join(own.dir, 'temporal.toml');
  writeFileSync(own.env.TEMPORAL_CONFIG_FILE, `[profile.default]\naddress = "${address}"\n`);
  const { installed, upgrade } = installRelease(own);
  const project = own.project(plan('T1'));
  const script = 'echo x >> "$NOTES/started"; hold go; work';
  const started = await project.ralph([...runAll(script), '--detach'], installed);
  expect(started.code, started.output).toBe(0);
  await project.noted('holding');

  // The release's supervisor starts a new worker, which must find the server without any command.
  const [worker] = (await project.ralph(['engine', 'status', '--json'], installed)).json().workerPids;
  upgrade();
  process.kill(worker, 'SIGKILL');
  await until(() => project.note('started') === 'x\nx');
  for (const command of ['pause', 'resume']) {
    const result = await project.ralph([command], installed);
    expect(result.code, result.output).toBe(0);
  }
  project.release();
  expect((await project.ralph(['attach'], installed)).code).toBe(0);
  expect([project.landed(), (await own.engine()).state]).toEqual([['T1'], 'stopped']);

  project.write(plan({ id: 'T1', status: 'done' }, 'T2'));
  project.commit('More');
  expect((await project.ralph(runAll(), installed)).code).toBe(0);
  expect((await own.engine()).state).toBe('running');
});
