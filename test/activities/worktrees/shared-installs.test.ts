import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SharedInstalls } from '../../../activities/worktrees/shared-installs.ts';
import { scratchFolder } from '../../support/scratch.ts';

test('an install is shared only once its code has landed, and each worktree gets a copy of its own', async () => {
  const home = scratchFolder();
  const installs = new SharedInstalls({ privatePath: (name) => join(home, name) }, 'run');
  const [first, second] = [scratchFolder(), scratchFolder()];
  for (const code of ['refused', 'landed'])
    await installs.save('lockfile', code, scratchFolder({ 'node_modules/a': code }), ['node_modules']);

  expect([await installs.restore('lockfile', first), readdirSync(first)]).toEqual([false, []]);

  await installs.share('landed');
  await installs.restore('lockfile', first);
  writeFileSync(join(first, 'node_modules/a'), 'changed');
  await installs.restore('lockfile', second);

  expect(readFileSync(join(second, 'node_modules/a'), 'utf8')).toBe('landed');

  await installs.clear();

  expect(await installs.restore('lockfile', second)).toBe(false);
});
