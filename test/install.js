// Installs the committed ralph with npm, from a tarball and from a git URL, and runs it outside the checkout.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { LLMock } from '@copilotkit/aimock';
import { compileApiExample } from './support/api-example.js';
import { plan, ROOT, Sandbox } from './support/sandbox.js';

const run = (file, args, cwd) =>
  execFileSync(file, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

function pack(scratch) {
  const clone = join(scratch, 'clone');
  run('git', ['clone', '--quiet', ROOT, clone], scratch);
  const name = run('npm', ['pack', '--silent', '--pack-destination', scratch], clone)
    .trim()
    .split('\n')
    .at(-1);
  rmSync(clone, { recursive: true });
  return join(scratch, name);
}

/** The built-in agent needs ripgrep and tree-sitter, which are not in the bundle. */
async function findsSymbol(sandbox, command) {
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  mock.addFixture({
    match: { predicate: () => true },
    response: { toolCalls: [{ name: 'find_symbol', arguments: '{"name": "found"}' }] },
  });
  const settings = `[providers.openai]\nbase_url = "${await mock.start()}/v1"\n`;
  const project = sandbox.project({ '.ralph.toml': settings, 'a.py': 'def found(): pass\n' });
  const { output } = await project.ralph(['agent', 'Look', '--max-turns', '1', '--verbose'], { command });
  await mock.stop();
  return output;
}

async function checkGlobalInstall(sandbox, name, source) {
  const prefix = join(sandbox.dir, `global from ${name}`);
  run('npm', ['install', '--global', '--prefix', prefix, source], sandbox.dir);
  const command = [join(prefix, 'bin/ralph')];
  for (const [args, expected] of [
    [['demo'], /4\/4 tasks done.*Repairing the CI failure.*Merged\./s],
    [['help', 'settings'], /max_attempts/],
  ]) {
    const { code, output } = await sandbox.ralph(args, { command });
    assert.equal(code, 0, output);
    assert.match(output, expected);
  }
  assert.match(await findsSymbol(sandbox, command), /a.py:1: def found/);
  assert.ok(
    createRequire(join(prefix, 'lib/node_modules/ralph/dist/ralph.js'))('@napi-rs/keyring').AsyncEntry,
  );
  await sandbox.ralph(['engine', 'stop']);
  console.log(`Installed from a ${name}, ralph runs its demo.`);
}

function installInProject(folder, tarball, ...flags) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run('npm', ['install', tarball, ...flags], folder);
}

async function checkApi(sandbox, folder) {
  const command = [process.execPath, compileApiExample(folder)];
  const project = sandbox.project(plan({ id: 'T1', validation: 'test -e made' }));
  const env = { RALPH_AGENT_COMMAND: 'touch made' };
  const { stdout, output } = await project.ralph([], { command, env });
  assert.equal(stdout, 'T1 done tested\n', output);
  assert.deepEqual(project.landed(), ['T1']);
  console.log("The API's example compiles and runs.");
}

/** The names of the packages that `npm audit` asks a registry about. */
async function audited(folder) {
  let asked;
  const registry = createServer(async (request, response) => {
    asked ??= JSON.parse(gunzipSync(await buffer(request)));
    response.end('{}');
  }).listen(0, '127.0.0.1');
  await once(registry, 'listening');
  const flags = [
    '--prefix',
    folder,
    '--noproxy=127.0.0.1',
    `--registry=http://127.0.0.1:${registry.address().port}`,
  ];
  await promisify(execFile)('npm', ['audit', '--no-update-notifier', ...flags]).finally(() =>
    registry.close(),
  );
  return Object.keys(asked);
}

async function checkAudit(folder) {
  const names = [
    ...(await audited(folder)),
    ...(await audited(join(folder, 'node_modules/ralph/dist/bundled'))),
  ];
  for (const name of ['@vscode/ripgrep', '@napi-rs/keyring', '@temporalio/worker', 'execa', 'preact'])
    assert.ok(names.includes(name), `npm audit does not see ${name}`);
  console.log(`npm audit sees ${new Set(names).size} packages.`);
}

/** The platform that an ELF or Mach-O file is for, from its header. */
function platformOf(code) {
  return code.toString('latin1', 1, 4) === 'ELF'
    ? `linux-${{ 62: 'x64', 183: 'arm64' }[code[18]]}`
    : code.readUInt32LE(0) === 0xfeedfacf && `darwin-${{ 7: 'x64', 12: 'arm64' }[code[4]]}`;
}

/** Another platform's code cannot run here, so this checks that it is installed. */
function checkPlatform(scratch, tarball, os, cpu) {
  const platform = `${os}-${cpu}`;
  const modules = join(scratch, platform, 'node_modules');
  installInProject(join(scratch, platform), tarball, `--os=${os}`, `--cpu=${cpu}`, '--libc=glibc');
  const keyring = os === 'linux' ? `${platform}-gnu` : platform;
  for (const file of [
    `@vscode/ripgrep-${platform}/bin/rg`,
    `@napi-rs/keyring-${keyring}/keyring.${keyring}.node`,
  ])
    assert.equal(platformOf(readFileSync(join(modules, file))), platform, file);
  const native = join(modules, 'ralph/dist/native');
  const temporal = readdirSync(native).map((file) =>
    platformOf(brotliDecompressSync(readFileSync(join(native, file)))),
  );
  assert.ok(temporal.includes(platform), `Temporal's code is for ${temporal}`);
  console.log(`An install for ${platform} has that platform's native code.`);
}

const sandbox = new Sandbox();
try {
  const tarball = pack(sandbox.dir);
  await checkGlobalInstall(sandbox, 'tarball', tarball);
  await checkGlobalInstall(sandbox, 'git URL', `git+${pathToFileURL(ROOT)}`);
  const user = join(sandbox.dir, 'user of the API');
  installInProject(user, tarball);
  await checkApi(sandbox, user);
  await checkAudit(user);
  for (const os of ['linux', 'darwin'])
    for (const cpu of ['x64', 'arm64']) checkPlatform(sandbox.dir, tarball, os, cpu);
} finally {
  await sandbox.dispose();
}
