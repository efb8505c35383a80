import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sharedSandbox } from '../support/e2e.ts';

export const installed = (path) => join(import.meta.dirname, 'node_modules', path);

/** A machine with this CLI, with bubblewrap, and with these files in its home. */
export function machineWith(program, home = {}) {
  const sandbox = sharedSandbox();
  symlinkSync(installed(`.bin/${program}`), join(sandbox.bin, program));
  sandbox.allow('rg');
  for (const [file, contents] of Object.entries(home)) {
    mkdirSync(dirname(join(sandbox.env.HOME, file)), { recursive: true });
    writeFileSync(
      join(sandbox.env.HOME, file),
      typeof contents === 'string' ? contents : JSON.stringify(contents),
    );
  }
  return sandbox;
}

export function processes({ environment = false } = {}) {
  const rows = execFileSync('ps', [environment ? 'axeww' : 'axww', '-o', 'pid=', '-o', 'args='], {
    encoding: 'utf8',
  })
    .trim()
    .split('\n');
  return rows.map((row) => /^\s*(?<pid>\d+) (?<command>.*)/.exec(row)?.groups ?? { command: '' });
}
