import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { findTemporal, obtainTemporal } from '../../worker/engine/binary.ts';
import { PLATFORM, RELEASE } from '../../worker/engine/release.ts';
import { serverRecord } from '../../worker/supervisor/records.ts';
import { identify } from '../../workspace/process/identity.ts';
import { Home } from '../../workspace/store/home.ts';
import { scratchFolder } from '../support/scratch.ts';

async function releaseServer({ tampered = false } = {}) {
  const archive = execFileSync('tar', [
    '-czf',
    '-',
    '-C',
    scratchFolder({ temporal: '#!/bin/sh\necho released' }),
    'temporal',
  ]);
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.end(tampered ? Buffer.concat([archive, Buffer.from('!')]) : archive);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const sha256 = { [PLATFORM]: createHash('sha256').update(archive).digest('hex') };
  return {
    requests,
    release: {
      version: '9.9.9',
      server: '8.8.8',
      baseUrl: `http://127.0.0.1:${server.address().port}`,
      sha256,
    },
  };
}

const environment = (programs = {}) => ({
  PATH: scratchFolder(programs),
  XDG_CACHE_HOME: scratchFolder(),
  RALPH_HOME: scratchFolder(),
});
const cliOfVersion = (version) => `#!/bin/sh\necho 'temporal version ${version} (Server 9.9.0, UI 2.49.1)'`;

test('the release is downloaded once, with progress, even when conda fails and two commands race', async () => {
  const { release, requests } = await releaseServer();
  const env = environment({ mamba: '#!/bin/sh\nexit 1' });
  const said = [];
  const paths = await Promise.all([1, 2].map(() => obtainTemporal((line) => said.push(line), env, release)));

  expect(paths.map((path) => execFileSync(path).toString())).toEqual(['released\n', 'released\n']);
  expect(requests).toEqual([`/v9.9.9/temporal_cli_9.9.9_${PLATFORM}.tar.gz`]);
  expect(said.join('\n')).toMatch(/with mamba.*100%/s);
});

test('a download with the wrong checksum is not kept, and the user is told how to install', async () => {
  const { release } = await releaseServer({ tampered: true });
  const env = environment();

  await expect(obtainTemporal(() => {}, env, release)).rejects.toMatchObject({
    message: expect.stringContaining('its checksum is'),
    next: expect.stringContaining('RALPH_TEMPORAL_BIN'),
  });
  expect(readdirSync(`${env.XDG_CACHE_HOME}/ralph`)).toEqual([]);
});

test('RALPH_TEMPORAL_BIN comes before PATH, and PATH before any download', async () => {
  const { release, requests } = await releaseServer();
  const env = environment({ temporal: cliOfVersion('9.9.2'), other: '#!/bin/sh' });
  const obtain = (more) => obtainTemporal(() => {}, { ...env, ...more }, release);

  expect(await obtain({})).toBe(`${env.PATH}/temporal`);
  expect(await obtain({ RALPH_TEMPORAL_BIN: `${env.PATH}/other` })).toBe(`${env.PATH}/other`);
  await expect(obtain({ RALPH_TEMPORAL_BIN: '/no/such' })).rejects.toThrow('is not a program');
  expect(requests).toEqual([]);
});

test.each([cliOfVersion('1.3.0'), cliOfVersion('9.10.0'), cliOfVersion('0.0.0-DEV'), '#!/bin/sh\nexit 1'])(
  'a temporal of another version on PATH is passed over: %j',
  async (temporal) => {
    const { release } = await releaseServer();
    const said = [];
    const path = await obtainTemporal((line) => said.push(line), environment({ temporal }), release);

    expect(execFileSync(path).toString()).toBe('released\n');
    expect(said[0]).toMatch(/temporal is not used, because it is not version 9\.9\.$/);
  },
);

test.each([
  ['1.10.0', true],
  ['1.3.0', false],
])(
  'version %s on PATH keeps the database that it created (%s), until it is replaced',
  async (version, keeps) => {
    const env = environment({ temporal: cliOfVersion(version) });
    const [home, binary] = [new Home(env), `${env.PATH}/temporal`];
    mkdirSync(home.path('engine'));
    writeFileSync(home.path('engine', 'temporal.db'), '');
    serverRecord(home).write({ version: 1, ...identify(process.pid), port: 1, uiPort: 2, binary });
    expect(await findTemporal(env)).toBe(keeps ? binary : undefined);

    // File times advance only with the kernel's tick.
    await sleep(20);
    writeFileSync(binary, cliOfVersion('1.11.0'));
    expect(await findTemporal(env)).toBeUndefined();
  },
);

test("a build without a version of its own, such as conda-forge's, is judged by its server", async () => {
  const env = environment({
    temporal: `#!/bin/sh\necho 'temporal version 0.0.0-DEV (Server ${RELEASE.server}, UI 2.0.0)'`,
  });
  expect(await findTemporal(env)).toBe(`${env.PATH}/temporal`);
});
