import { expect, test } from 'vitest';
import { CREW, prints, says } from '../support/crew.js';
import { calls, plan, until } from '../support/e2e.ts';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();
const RUN = ['run', '--all', '--remote', '--json', '--verify', 'true', ...CREW];
const TASK = { id: 'T1', verify: 'test -f answer' };

test('candidates are built on several hosts, and one that finds no slot is not waited for', async () => {
  const project = says(team.project(plan(TASK)), {
    build: 'echo $WORKER > answer; hold',
    'review-pick': prints({ pick: 2 }),
  });
  await Promise.all(['one', 'two'].map((name) => worker(project, { name, slots: 1 })));
  const running = project.start([...RUN, '--candidates', '3']);
  await until(() => calls(project).length === 2);
  project.release();
  const result = await running.done;
  const outcomes = result.events('iteration_done').map(({ outcome }) => outcome);

  expect([result.code, project.landedOn()], result.output).toEqual([0, ['T1']]);
  expect(calls(project)).toEqual(['build-T1', 'build-T1', 'review-pick']);
  expect(outcomes.sort()).toEqual(['landed', 'not_chosen', 'stopped']);
  expect(
    project
      .note('prompt-review-pick')
      .match(/^\+\w+$/gm)
      .sort(),
  ).toEqual(['+one', '+two']);
});

test('the next host is told what the builder on a lost host had found', async () => {
  const project = says(team.project(plan(TASK)), {
    build: 'if [ $WORKER = one ]; then echo "The cause is in parse.js"; touch half; hold; fi; touch answer',
  });
  const doomed = await worker(project, { name: 'one' });
  const running = project.start(RUN);
  const agent = Number(await project.noted('holding'));
  await until(() => project.remote('for-each-ref', '--format=%(refname)').includes('-T1-attempt-1'));
  for (const pid of [doomed.child.pid, agent]) process.kill(pid, 'SIGKILL');
  await worker(project, { name: 'two' });
  const result = await running.done;

  expect(result.code, result.output).toBe(0);
  expect(project.note('prompt-build-T1')).toContain('It said: The cause is in parse.js');
}, 300_000);
