import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { calls, plan, runAll, until } from '../support/e2e.ts';
import { ROOT, temporalBinary } from '../support/sandbox.js';
import { freePort } from '../support/team.js';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();
const RUN = [...runAll(), '--remote'];
const API_KEY = 'made-up-api-key-1';
const file = (name) => join(team.hub.dir, name);

function certify(name, ...signer) {
  const key = [
    '-newkey',
    'ec',
    '-pkeyopt',
    'ec_paramgen_curve:prime256v1',
    '-nodes',
    '-keyout',
    file(`${name}.key`),
  ];
  const uses =
    signer.length > 0
      ? ['-addext', 'subjectAltName=DNS:temporal.test', '-addext', 'basicConstraints=CA:FALSE']
      : [];
  execFileSync(
    'openssl',
    ['req', '-x509', ...key, '-subj', `/CN=${name}`, ...uses, ...signer, '-out', file(`${name}.pem`)],
    { stdio: 'ignore' },
  );
}

/** Ends mTLS and wants an API key, and keeps from the account what Temporal Cloud does. */
async function proxy() {
  certify('ca');
  for (const name of ['server', 'client']) certify(name, '-CA', file('ca.pem'), '-CAkey', file('ca.key'));
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(file(name)));
  const server = createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: true });
  const upstream = connect(`http://${team.address}`).on('error', () => {});
  const gate = { denied: /OperatorService/ };
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const refusal =
      headers.authorization !== `Bearer ${API_KEY}` ? 16 : gate.denied.test(headers[':path']) && 7;
    const grpc = { ':status': 200, 'content-type': 'application/grpc' };
    if (refusal)
      return stream.respond(
        { ...grpc, 'grpc-status': refusal, 'grpc-message': 'Request unauthorized.' },
        { endStream: true },
      );
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => {});
    let trailers = {};
    call.on('trailers', (given) => {
      trailers = given;
    });
    call.on('response', (given) => {
      if (stream.destroyed) return;
      if ('grpc-status' in given) return stream.respond(given, { endStream: true });
      stream.respond(given, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(8)).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    upstream.destroy();
  });
  return Object.assign(gate, { address: `127.0.0.1:${server.address().port}` });
}

test('through mTLS and an API key, in a namespace of its own, by variables and by a profile; refusals name their cause', async () => {
  const gate = await proxy();
  await team.temporal('operator', 'namespace', 'create', '-n', 'builds');
  await until(() => team.temporal('workflow', 'count', '-n', 'builds').catch(() => {}));
  const env = {
    TEMPORAL_ADDRESS: gate.address,
    TEMPORAL_NAMESPACE: 'builds',
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.pem'),
    TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.pem'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
  };
  writeFileSync(
    file('temporal.toml'),
    `[profile.team]\naddress = "${gate.address}"\nnamespace = "builds"\napi_key = "${API_KEY}"
[profile.team.tls]\nserver_name = "temporal.test"\nserver_ca_cert_path = "${file('ca.pem')}"
client_cert_path = "${file('client.pem')}"\nclient_key_path = "${file('client.key')}"\n`,
  );
  const profile = {
    TEMPORAL_ADDRESS: undefined,
    TEMPORAL_CONFIG_FILE: file('temporal.toml'),
    TEMPORAL_PROFILE: 'team',
  };
  const project = team.project(plan('T1'));
  await worker(project, { env });

  const result = await project.ralph(RUN, { env: profile });
  expect([result.code, project.landedOn()], result.output).toEqual([0, ['T1']]);
  expect(await team.temporal('operator', 'search-attribute', 'list', '-n', 'builds')).not.toContain('Ralph');

  const refusal = async (change) => {
    const { code, stderr } = await project.ralph(RUN, { env: { ...env, ...change } });
    expect([code, stderr]).toEqual([3, expect.not.stringMatching(/\n +at /)]);
    return stderr;
  };
  const refusals = await Promise.all([
    refusal({ TEMPORAL_API_KEY: 'another' }),
    refusal({ TEMPORAL_NAMESPACE: 'other' }),
    refusal({ TEMPORAL_TLS_CLIENT_CERT_PATH: undefined, TEMPORAL_TLS_CLIENT_KEY_PATH: undefined }),
  ]);
  expect(refusals).toEqual(
    ['TEMPORAL_API_KEY', 'has no namespace other', 'TLS'].map((part) => expect.stringContaining(part)),
  );
  gate.denied = /StartWorkflowExecution/;
  expect(await refusal({})).toContain('Ask for write access to the namespace builds');
});

test('a wrong team key runs nothing and reads nothing, and with encryption the server holds no task in clear', async () => {
  const encrypted = { RALPH_TEAM_ENCRYPT: 'true' };
  const wrong = { RALPH_TEAM_KEY: 'another-made-up-team-key-0123456789' };
  const project = team.project(plan({ id: 'T1', title: 'A hushed title' }), encrypted);
  const outsider = await worker(project, { env: wrong });
  expect((await project.ralph(RUN)).stderr).toMatch(/No worker is polling for .*me\/app with this team key/);
  expect((await project.ralph(RUN, { env: { RALPH_TEAM_KEY: 'short' } })).stderr).toContain('fewer than 32');

  const member = await worker(project, { env: encrypted });
  // Whoever finds the right queue still cannot sign.
  const { queue } = member.logs().find(({ message }) => message === 'Serving');
  const forged = [
    'workflow',
    'execute',
    '--task-queue',
    queue,
    '--type',
    'submission',
    '--input',
    '{"sealed": "AAAA"}',
  ];
  await expect(team.temporal(...forged)).rejects.toThrow(/FAILED|failed/);
  expect(calls(project)).toEqual([]);

  const result = await project.ralph([...RUN, '--json']);
  expect([result.code, calls(project)], result.output).toEqual([0, ['T1']]);
  expect(outsider.logs().map(({ message }) => message)).toEqual(['Serving']);
  expect((await project.ralph(['status', '--remote'], { env: wrong })).stderr).toContain(
    'has no run that was made with this team key',
  );

  const [{ workflowId }] = result.events('started');
  for (const id of [workflowId, `${workflowId}/T1/attempt-1`]) {
    const history = await team.temporal(
      'workflow',
      'show',
      '--workflow-id',
      id,
      '--no-json-shorthand-payloads',
      '-o',
      'json',
    );
    const payloads = [...history.matchAll(/"data":\s*"([^"]+)"/g)].map(([, data]) =>
      Buffer.from(data, 'base64').toString(),
    );
    expect(payloads.length).toBeGreaterThan(5);
    expect(history + payloads.join()).not.toContain('hushed');
  }
});

test("the command and environment of the compose file's worker serve a run", async () => {
  const { services } = parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8'), { merge: true });
  const dockerfile = readFileSync(join(ROOT, 'docker/Dockerfile'), 'utf8');
  const [, ...entry] = JSON.parse(/^ENTRYPOINT (.*)/m.exec(dockerfile)[1]);
  const project = team.project(plan('T1'));
  const port = await freePort();
  const given = {
    RALPH_REPO: project.url,
    RALPH_TEAM_KEY: project.sandbox.env.RALPH_TEAM_KEY,
    RALPH_GIT_EMAIL: 'bot@example.invalid',
  };
  const fill = (text) =>
    String(text).replace(
      /\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}/g,
      (_, name, usual) => given[name] ?? usual ?? '',
    );
  const env = Object.fromEntries(
    Object.entries(services.worker.environment).flatMap(([name, value]) =>
      value === null ? [] : [[name, fill(value)]],
    ),
  );
  const words = services.worker.command
    .map(fill)
    .map((word) => word.replace('0.0.0.0:9464', `127.0.0.1:${port}`));
  await worker(project, {
    command: [process.execPath, join(ROOT, 'dist/ralph.js'), ...entry, ...words],
    env: { ...env, TEMPORAL_ADDRESS: team.address },
  });

  expect((await project.ralph(RUN)).code).toBe(0);
  expect(project.remote('log', '-1', '--format=%ae', 'ralph/main')).toBe('bot@example.invalid');
  expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toContain('ralph_slots');
});

test("the compose file's set-up of the namespace can be run again", async () => {
  const { services } = parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8'), { merge: true });
  const { entrypoint, command } = services.namespace;
  const machine = team.machine();
  symlinkSync(temporalBinary(), join(machine.bin, 'temporal'));
  const script = command[0].replaceAll('$$', '$').replaceAll('default', 'fresh');
  for (const _ of [1, 2]) expect((await machine.ralph([script], { command: entrypoint })).code).toBe(0);
  expect(await team.temporal('operator', 'search-attribute', 'list', '-n', 'fresh')).toContain('RalphTask');
});
