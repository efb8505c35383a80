import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { obtainTemporal } from '../../worker/engine/binary.ts';
import { PLATFORM } from '../../worker/engine/release.ts';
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
    release: { version: '9.9.9', baseUrl: `http://127.0.0.1:${server.address().port}`, sha256 },
  };
}

const environment = (programs = {}) => ({ PATH: scratchFolder(programs), XDG_CACHE_HOME: scratchFolder() });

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
  const env = environment({ temporal: '#!/bin/sh', other: '#!/bin/sh' });
  const obtain = (more) => obtainTemporal(() => {}, { ...env, ...more }, release);

  expect(await obtain({})).toBe(`${env.PATH}/temporal`);
  expect(await obtain({ RALPH_TEMPORAL_BIN: `${env.PATH}/other` })).toBe(`${env.PATH}/other`);
  await expect(obtain({ RALPH_TEMPORAL_BIN: '/no/such' })).rejects.toThrow('is not a program');
  expect(requests).toEqual([]);
});
