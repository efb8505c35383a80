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

test('after consent and a spent budget, a task that is set aside is tried again, taken over and handed in twice', async () => {
  const project = withFakeClaude(
    sandbox,
    { ...plan({ id: 'T1', verify: 'test -e mine.txt' }), 'other.md': '- [ ] Another plan\n' },
    String.raw`say 'It is \"hard\"'; say Other; work; finish`,
  );
  await project.ralph(['trust', '--revoke']);
  const env = { RALPH_DIAGNOSE: 'false', RALPH_MAX_ATTEMPTS: '1', RALPH_VERIFY: 'test -e mine.txt' };
  const { page, sees, press, open } = await visit(project, { env });

  await press('Start…');
  await sees('need your consent');
  expect(await page.getByRole('button', { name: 'Start the run' }).isDisabled()).toBe(true);
  await press('Trust these settings');
  await page.getByLabel('Budget in time').fill('soon');
  await sees('“Budget in time” is not valid.');
  await page.getByLabel('Budget in time').fill('');
  await page.getByLabel('Budget in dollars').fill('1');
  await sees('$1.00', 'What the run will use');
  await press('Start the run');
  await sees('The project check already fails', 'Warnings');
  await sees('1 task set aside');

  await press('Try again…');
  await page.getByLabel('Budget in dollars').fill('9');
  await press('Try again');
  await sees(/\$2\.00 of \$9\.00/, 'Cost');
  await sees('1 task set aside');
  await open('T1 Do T1');
  await press('Transcript');
  await page.getByLabel('Search the file').fill('is "hard');
  await sees('1 matching line');
  expect(await page.getByRole('region', { name: 'Attempts' }).locator('pre').innerText()).toBe(
    'It is "hard"\n',
  );

  await press('Take over…');
  await press('Take it over');
  const folder = await page
    .getByRole('region', { name: 'You have taken this task over' })
    .locator('code')
    .first()
    .innerText();
  await press('Hand in');
  await sees('then hand it in again');
  await open('Overview');
  await sees(/\$2\.00 of \$9\.00/, 'Cost');
  writeFileSync(join(folder, 'mine.txt'), '');
  await press('Hand in');
  await sees('T1 is done.');

  await press('Run another plan…');
  await page.getByLabel("The plan's file").fill('other.md');
  await sees('other.md', 'What the run will use');
  await press('Start the run');
  await sees('other.md', 'Landed');
  await project.ralph(['attach']);
});

test('a stopped plan whose tasks are all replaced starts with a new budget', async () => {
  const project = withFakeClaude(sandbox, plan('T1', 'T2'), 'work; finish');
  await project.ralph(['run', '--all', '--max-cost', '1']);
  project.write(plan('N1'));
  const { page, sees, press } = await visit(project);

  await sees('0 of 1 task done');
  expect(await page.getByRole('region', { name: 'Cost' }).count()).toBe(0);
  await press('Start…');
  await sees('$1.00', 'What the run will use');
  await press('Start the run');
  await sees('The plan is done');
  await sees(/\$1\.00 of \$1\.00/, 'Cost');
  await project.ralph(['attach']);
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
