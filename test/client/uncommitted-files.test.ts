import { expect, test } from 'vitest';
import { uncommittedFiles } from '../../client/api/preflight/repository.ts';
import { scratchRepository } from '../support/repository.ts';

test('a virtualenv that git does not ignore is not uncommitted work', async () => {
  const { git, sh } = scratchRepository();
  sh('mkdir -p .venv/bin; touch .venv/pyvenv.cfg .venv/bin/activate new.py plan.md');
  const files = { plan: { path: 'plan.md' }, progress: { path: 'progress.txt' } };

  expect(await uncommittedFiles(git, files)).toEqual(['new.py']);
});

test('files that ralph reads from the checkout take effect without a commit', async () => {
  const { git, sh } = scratchRepository();
  sh('touch .worktreeinclude .ralph.toml rules.md prd.md new.py');
  const files = {
    plan: { path: 'plan.md' },
    progress: { path: 'progress.txt' },
    objective: { path: 'prd.md' },
  };

  expect(await uncommittedFiles(git, files, 'rules.md')).toEqual(['new.py']);
});
