import { spawnSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ask = (program, ...args) => spawnSync(program, args, { encoding: 'utf8' }).stdout?.trim();

/** The real programs, since a version manager's stand-ins need the user's HOME. Each is empty if it is not installed. */
export const pythonPath = ask('python3', '-c', 'import sys, pytest; print(sys.executable)');
export const rustRoot = ask('rustc', '--print', 'sysroot');

/** Puts Python, Rust and Go on a sandbox's PATH. Returns the variables that they need. */
export function allowToolchains(sandbox) {
  if (pythonPath)
    writeFileSync(join(sandbox.bin, 'python3'), `#!/bin/sh\nexec '${pythonPath}' "$@"\n`, { mode: 0o755 });
  for (const name of rustRoot ? ['cargo', 'rustc', 'rustdoc'] : [])
    symlinkSync(join(rustRoot, 'bin', name), join(sandbox.bin, name));
  for (const name of ['cc', 'ld', 'go']) sandbox.allow(name);
  return { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
}
