import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';

/** Installs a folder's own packages, unless they are up to date. */
export function install(folder) {
  const modified = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified('package-lock.json') > modified('node_modules/.package-lock.json') + 2000)
    execFileSync('npm', ['ci', '--prefix', folder], { stdio: ['ignore', 2, 2] });
}
