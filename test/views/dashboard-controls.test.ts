// Starting, steering and stopping runs from the dashboard, in Chromium.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, ownSandbox, plan, reviewsWith, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';
import { visit } from './dashboard-page.ts';

const sandbox = sharedSandbox();
const APPROVAL = String.raw`{\"verdict\":\"approve\",\"findings\":[]}`;

test('a run is started, watched, steered and stopped from a narrow, dark screen', async () => {
  const script = 'case $id in T1) say "Thinking it over"; hold; work; finish;; *) limit 7200;; esac';
  const project = withFakeClaude(sandbox, plan('T1', 'T2'), script);
  const { page, sees, press, open } = await visit(project, {
    viewport: { width: 360, height: 700 },
    colorScheme: 'dark',
  });

  await press('Start…');
  await sees(/^claude/, 'What the run will use');
  await page.getByLabel('Budget in dollars').fill('5');
  await page
    .getByLabel('The check, a shell command')
    .fill('[ ! -e T1.txt ] || { echo "test 1 of 9"; until [ -e "$NOTES/checked" ]; do sleep 0.1; done; }');
  await sees('$5.00', 'What the run will use');
  await press('Start the run');
  await sees('Thinking it over', 'Running now');
  await sees(/of \$5\.00/, 'Cost');
  await press('Add a task…');
  await page.getByLabel('Title', { exact: true }).fill('One more');
  await page.getByLabel('The tasks that must be done first').fill('T9');
  await press('Add the task');
  await page.getByRole('dialog').getByRole('alert').getByText('T9').waitFor();
  await page.getByLabel('The tasks that must be done first').fill('T2');
  await press('Add the task');
  await sees('Added T3 to .ralph/tasks.json.');
  await press('Pause');
  await sees('Paused');
  project.release();
  await sees(/\ntest 1 of 9$/, 'Running now');
  writeFileSync(join(project.notes, 'checked'), '');
  await sees('1 of 3 tasks done');
  await press('Resume');
  await sees(/Resumes in (1h 59m|2h)/);

  const look = () => [document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor];
  expect(await page.evaluate(look)).toEqual([360, 'rgb(15, 18, 22)']);
  await open('T3 One more');
  await press('Skip…');
  await press('Skip the task');
  await sees('Skipped T3 in .ralph/tasks.json.');
  await press('Stop now');
  await sees('Stopped.');
  expect((await project.status()).state).toBe('stopped');
});

test('a run that is stopped and started keeps its options and its spending, and a spent budget can be raised', async () => {
  const tasks = ['T1', 'T2', 'T3'].map((id, index) => ({
    id,
    dependsOn: index ? [`T${index}`] : [],
    verify: `test -e ${id}.txt`,
  }));
  const project = withFakeClaude(
    sandbox,
    plan(...tasks),
    '[ $id != T1 ] || hold; work; finish',
    '[review]\n',
  );
  reviewsWith(project, `finish '${APPROVAL}'`);
  await project.ralph(['run', '--all', '--detach', '--review-each', '--parallel', '2', '--max-cost', '100']);
  const { page, sees, press } = await visit(project);

  await project.noted('holding');
  await press('Stop');
  await sees('will stop once');
  project.release();
  await page.getByRole('button', { name: 'Resume' }).waitFor();
  await press('Start with changes…');
  await sees('by the run that this one continues', 'What the run will use');
  const spent = (await project.status()).usage.costUsd;
  await page.getByLabel('Budget in dollars').fill(String(2 * spent));
  await press('Start the run');

  await sees('Raise the budget to go on.', 'Needs you');
  const { parallel, usage, tasks: views } = await project.status();
  expect([parallel, usage.costUsd, views.map(({ status }) => status)]).toEqual([
    2,
    2 * spent,
    ['done', 'done', 'todo'],
  ]);
  await press('Raise the budget…');
  await page.getByLabel('Budget in dollars').fill('50');
  await press('Raise it and resume');
  await sees('The plan is done');
  const roles = (await project.status()).tasks.map(({ ledger }) =>
    ledger.flatMap(({ calls }) => calls.map(({ role }) => role)).join(),
  );
  expect(roles).toEqual(Array(3).fill('build,review'));
});

test('agents that outlive all of ralph can be stopped, and a run that is held by like failures can be resumed', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1', 'T2', 'T3', 'T4'));
  const script = '[ -e "$NOTES/go" ] || hold; if [ $id = T4 ]; then work; else echo Same > broken; fi';
  await project.ralph([...runAll(script), '--detach', '--max-attempts', '1'], {
    env: { RALPH_DIAGNOSE: 'false' },
  });
  const agent = await project.noted('holding');
  const { serverPid, workerPids, supervisorPids } = await own.engine();
  for (const pid of [...supervisorPids, ...workerPids, serverPid]) process.kill(pid, 'SIGKILL');
  const { sees, press } = await visit(project, { env: { RALPH_DIAGNOSE: 'false' } });

  await sees('an agent or a check is still running', 'Needs you');
  await press('Stop now');
  await sees('Stopped on request.');
  await until(() => !isRunning(agent));
  project.release();
  await press('Resume');
  await sees('failed for one cause', 'Needs you');
  await press('Resume');
  await sees('1 of 4 tasks done');
});
