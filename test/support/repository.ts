import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../../workspace/git/git.ts';
import { scratchFolder } from './scratch.ts';

/** A repository on the branch `main` with one commit of these files, which lasts as long as the test. */
export function scratchRepository(files: Record<string, string> = { 'a.txt': 'a\n' }) {
  const dir = scratchFolder(files);
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: dir, encoding: 'utf8' }).trimEnd();
  sh(`git init -q -b main; git config user.name Dev; git config user.email dev@example.com
      git add -A; git commit -qm start`);
  const hook = (name, script) =>
    writeFileSync(join(dir, '.git/hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { dir, sh, hook, git: new Git(dir) };
}
