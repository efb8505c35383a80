// Installs the committed ralph globally, from a tarball and from a git URL, and runs each outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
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
    console.log(`Installed from a ${name}, ralph runs its demo.`);
  } finally {
    await sandbox.dispose();
  }
}
