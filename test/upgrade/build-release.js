// Builds the released version from this repository's history. Set RALPH_RELEASE to use an existing build instead.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/sandbox.js';

const RELEASE_COMMIT = '6ec8fbb';

const packagesIn = (folder) => JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8')).packages;

/** Whether this checkout has installed every package of the release, in the same version. */
function canSharePackages(release) {
  const installed = packagesIn(ROOT);
  return Object.entries(packagesIn(release)).every(
    ([path, { version }]) => path === '' || installed[path]?.version === version,
  );
}

export default function setup() {
  if (process.env.RALPH_RELEASE) return undefined;
  const release = mkdtempSync(join(tmpdir(), 'ralph-release-'));
  const run = (file, ...args) => execFileSync(file, args, { cwd: release, stdio: ['ignore', 2, 2] });
  run('git', '-C', ROOT, 'archive', '--output', join(release, 'source.tar'), RELEASE_COMMIT);
  run('tar', '-xf', 'source.tar');
  if (canSharePackages(release)) symlinkSync(join(ROOT, 'node_modules'), join(release, 'node_modules'));
  else run('npm', 'ci', '--ignore-scripts');
  run(process.execPath, 'scripts/build.js');
  process.env.RALPH_RELEASE = release;
  return () => rmSync(release, { recursive: true, force: true });
}
