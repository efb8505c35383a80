// Installs the committed ralph globally, from a tarball and from a git URL, and runs each outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LLMock } from '@copilotkit/aimock';
import { ROOT, Sandbox } from './support/sandbox.js';

const run = (file, args, cwd) =>
  execFileSync(file, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

const SOURCES = {
  tarball(scratch) {
    const clone = join(scratch, 'clone');
    run('git', ['clone', '--quiet', ROOT, clone], scratch);
    const name = run('npm', ['pack', '--silent', '--pack-destination', scratch], clone)
      .trim()
      .split('\n')
      .at(-1);
    rmSync(clone, { recursive: true });
    return join(scratch, name);
  },
  'git URL': () => `git+${pathToFileURL(ROOT)}`,
};

/** The built-in agent needs ripgrep and tree-sitter, which are files beside the bundle. */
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

for (const [name, source] of Object.entries(SOURCES)) {
  const sandbox = new Sandbox();
  try {
    const prefix = join(sandbox.dir, 'global prefix');
    run('npm', ['install', '--global', '--prefix', prefix, source(sandbox.dir)], sandbox.dir);
    const command = [join(prefix, 'bin/ralph')];
    for (const [args, expected] of [
      [['demo'], /4\/4 tasks done/],
      [['help', 'settings'], /max_attempts/],
    ]) {
      const { code, output } = await sandbox.ralph(args, { command });
      assert.equal(code, 0, output);
      assert.match(output, expected);
    }
    assert.match(await findsSymbol(sandbox, command), /a.py:1: def found/);
    console.log(`Installed from a ${name}, ralph runs its demo.`);
  } finally {
    await sandbox.dispose();
  }
}
