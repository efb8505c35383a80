import { afterEach, expect, test, vi } from 'vitest';
import { openProject } from '../../client/api/plan/project.ts';
import { chooseProviders } from '../../client/api/preflight/agents/provider.ts';
import { preflight } from '../../client/api/preflight/index.ts';
import { filesIn } from '../../workspace/git/project-files.ts';
import { scratchRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

/** Leaves a user with no settings, no key and no agent. */
function becomeNewUser(PATH: string) {
  for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', scratchFolder());
  vi.stubEnv('PATH', PATH);
}

test.each([
  ['- [x] One\n', false, 'The plan is done: PLAN.md has no open task.'],
  ['- [x] One\n- [ ] Two\n', false, 'No coding agent is installed'],
  ['- [x] One\n', true, 'No coding agent is installed'],
])('without an agent, the plan %j (in a job: %s) gives "%s"', async (plan, isJob, message) => {
  const cwd = scratchFolder({ 'PLAN.md': plan });
  becomeNewUser(scratchFolder());

  await expect(
    chooseProviders(await openProject({ cwd, plan: 'PLAN.md' }), filesIn(cwd), isJob),
  ).rejects.toThrow(message);
});

test('a run warns about check-manifest before it commits the plan', async () => {
  const { dir, sh } = scratchRepository({ 'MANIFEST.in': '', 'tox.ini': 'commands = check-manifest' });
  sh('mkdir .ralph; echo "- [ ] One" > .ralph/plan.md');
  becomeNewUser(process.env.PATH);

  const { warnings } = await preflight({
    cwd: dir,
    plan: '.ralph/plan.md',
    agentCommand: 'true',
    verify: 'true',
    sandbox: 'off',
  });
  expect(warnings).toContainEqual(expect.stringContaining('`prune .ralph`'));
});
