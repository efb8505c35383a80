import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openCheckout, removeNamedRun, startRun } from '../../client/index.ts';
import { QUIET, useEnvironmentOf } from '../support/api.ts';
import { CREW, draft, drafted, prints, says } from '../support/crew.js';
import { calls, plan, sharedSandbox, until } from '../support/e2e.ts';
import { addRemote } from '../support/github.js';

const sandbox = sharedSandbox();

test("named pipelines work from the remote's base, beside the user's run and dirty checkout", async () => {
  const project = says(sandbox.project({ ...plan('U1'), 'a.txt': 'a\n' }), {
    plan: `if grep -q Seven "$NOTES/prompt-$name"; then ${draft(drafted('S7'))} else ${draft(drafted('S8'))} fi`,
    'build-U1': 'hold; touch U1.txt',
    'build-S8': `[ $n = 1 ] && ${prints({ question: 'Why?' }).replace('\n', ' || touch S8.txt\n')}`,
  });
  const remote = addRemote(project);
  project.write({ 'theirs.txt': '' });
  project.commit('Only on the remote');
  project.git('push', '--quiet', 'origin', 'main');
  project.git('reset', '--quiet', '--hard', 'HEAD~');
  project.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  project.git('switch', '--quiet', '--create', 'mine');
  project.write({ 'mine.txt': '' });
  project.commit('Only here');
  project.write({ 'a.txt': 'dirty\n' });
  const own = project.start(['run', '--all', ...CREW, '--verify', 'true']);
  await project.noted('holding');

  useEnvironmentOf(project);
  const checkout = openCheckout(project.dir);
  const stopOf = (name) => until(() => checkout.named(name).snapshot.read()?.state.stopReason);
  const start = (name, title, base = 'main') =>
    startRun(
      {
        cwd: project.dir,
        name,
        branch: `ralph/${name}`,
        agentCommand: CREW[1],
        verify: 'true',
        job: { kind: 'pipeline', title, objective: title, base, small: true, planApproved: true },
      },
      QUIET,
    );
  await expect(start('issue-9', 'Nine', 'gone')).rejects.toThrow('origin has no branch gone.');
  await start('issue-7', 'Seven');
  await project.noted('prompt-build-S7');
  await start('issue-8', 'Eight');
  expect([(await stopOf('issue-7')).reason, (await stopOf('issue-8')).reason]).toEqual(['done', 'set_aside']);

  expect(calls(project).filter((name) => !/^(?:build|review)/.test(name))).toEqual([
    'plan-draft',
    'plan-draft',
  ]);
  expect(remote('diff', '--name-only', 'main', 'ralph/issue-7', '--', ':!.ralph')).toBe('S7.txt');
  expect([project.git('status', '--short'), (await project.status()).branch]).toEqual([
    ' M a.txt',
    'ralph/mine',
  ]);
  expect((await project.ralph(['--run', 'issue-8', 'status'])).stdout).toMatch(
    /S8.*ralph --run issue-8 requeue/s,
  );
  expect((await project.ralph(['report', '-', '--run', 'issue-7'])).stdout).toContain('Make S7');
  expect((await project.ralph(['status', '--run', 'issue-1'])).stderr).toContain('issue-7, issue-8');
  expect((await project.ralph(['runs'])).stdout).toMatch(/ralph\/issue-7 +--run issue-7/);

  expect(await removeNamedRun(checkout, 'issue-8')).toBe(false);
  await project.ralph(['requeue', 'S8', '--run', 'issue-8']);
  expect((await project.ralph(['attach', '--run', 'issue-8'])).code).toBe(0);
  project.release();
  expect([(await own.done).code, project.landed()]).toEqual([0, ['U1']]);

  const stats = async () => (await project.ralph(['stats', '--json'])).json();
  const before = await stats();
  await until(() => removeNamedRun(checkout, 'issue-7'));
  expect(existsSync(checkout.named('issue-7').privatePath())).toBe(false);
  expect(project.git('worktree', 'list')).not.toContain('issue-7');
  expect([project.landed('ralph/issue-7'), await stats()]).toEqual([['S7'], before]);
  expect(before).not.toEqual((await project.ralph(['stats', '--json', '--run', 'issue-8'])).json());
});
