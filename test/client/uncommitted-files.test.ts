import { expect, test } from 'vitest';
import { uncommittedFiles } from '../../client/api/preflight/repository.ts';
import { scratchRepository } from '../support/repository.ts';

test('a virtualenv that git does not ignore is not uncommitted work', async () => {
  const { git, sh } = scratchRepository();
  sh('mkdir -p .venv/bin; touch .venv/pyvenv.cfg .venv/bin/activate new.py plan.md');
  const files = { plan: { path: 'plan.md' }, progress: { path: 'progress.txt' } };

  expect(await uncommittedFiles(git, files)).toEqual(['new.py']);
});
