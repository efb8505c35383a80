import { afterEach, expect, test, vi } from 'vitest';
import { tryProject } from '../../../activities/checks/index.ts';
import { RunContext } from '../../../activities/context.ts';
import { preflight } from '../../../client/api/preflight/index.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

/** Tries a project whose check lists the files that have a space at the end of a line. */
async function trialOf(files: Record<string, string>) {
  const { dir, sh } = scratchRepository(files);
  const { PATH } = process.env;
  for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
  vi.stubEnv('PATH', PATH);
  vi.stubEnv('HOME', scratchFolder());
  const verify = "! grep -l ' $' *.md";
  const { checkout, spec } = await preflight({
    cwd: dir,
    plan: 'PLAN.md',
    agentCommand: 'true',
    verify,
    sandbox: 'off',
  });
  const run = new RunContext(checkout, spec);
  const job = { run, slot: run.workSlot(1), signal: new AbortController().signal };
  return tryProject(job, { commit: sh('git rev-parse HEAD') });
}

test('a check that only the plan fails stops the run before any agent', async () => {
  await expect(trialOf({ 'PLAN.md': '- [ ] One \n', 'a.md': 'a\n' })).rejects.toThrow(
    'fails because of the plan: it passes without PLAN.md.',
  );
});

test('a check that fails without the plan too does not stop the run', async () => {
  expect(await trialOf({ 'PLAN.md': '- [ ] One \n', 'a.md': 'a \n' })).toMatchObject({ passed: false });
});
