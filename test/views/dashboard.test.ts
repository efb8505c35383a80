// The dashboard in Chromium, against real runs of scripted agents.
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser, openDashboard } from '../support/browser.js';
import { CREW, says } from '../support/crew.js';
import {
  APPROVE,
  diagnosesWith,
  ownSandbox,
  plan,
  REJECT,
  reviewsWith,
  runAll,
  sharedSandbox,
} from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();
const browser = await launchBrowser();
afterAll(() => browser.close());

const MARKUP = '<img src=x onerror=alert(1)>';

async function visit(project, options = {}) {
  const { url, close } = await openDashboard(project);
  const page = await browser.newPage(options);
  const strays = [];
  page.on(
    'request',
    (request) => request.url().startsWith(new URL(url).origin) || strays.push(request.url()),
  );
  page.on('pageerror', (error) => strays.push(error.message));
  onTestFinished(async () => {
    const images = await page.locator('img').count();
    await page.close();
    close();
    expect([strays, images]).toEqual([[], 0]);
  });
  await page.goto(url);
  return {
    page,
    close,
    sees: (text, card?) =>
      (card ? page.getByRole('region', { name: card }) : page).getByText(text).first().waitFor(),
    press: (name) => page.getByRole('button', { name, exact: true }).first().click(),
  };
}

test('a task that was set aside is looked into, and requeued by a click with a hint', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', title: `Show ${MARKUP}`, dependsOn: ['T1'] }));
  diagnosesWith(project, { category: 'implementation_error', summary: 'The flag is wrong.' });
  const agent = `echo 'Said ${MARKUP}'; work; rm -f broken; [ $id = T1 ] || grep -q 'Use the other flag' $NOTES/prompt-$id-$n || echo 'It is broken' > broken`;
  await project.ralph([...runAll(agent), '--max-attempts', '1']);
  const { page, sees, press } = await visit(project);

  await sees('The flag is wrong.', 'What to do next');
  await page
    .getByRole('link', { name: `T2 Show ${MARKUP}` })
    .first()
    .click();
  await sees('It is broken', 'Attempts');
  for (const [tab, text] of Object.entries({
    Prompt: 'Your task: T2',
    Transcript: `Said ${MARKUP}`,
    Diff: '+It is broken',
    Evidence: 'intact',
  })) {
    await press(tab);
    await sees(text, 'Attempts');
  }
  const temporal = await page.getByRole('link', { name: 'Temporal' }).getAttribute('href');
  expect((await fetch(temporal.replace('/namespaces/', '/api/v1/namespaces/'))).status).toBe(200);

  await press('Requeue…');
  await page.keyboard.type('Use the other flag');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await sees('Attempt 2');
  await sees(`✓ Show ${MARKUP} — The reviewer approved the task as a whole.`);
  await page.getByRole('link', { name: 'graph' }).click();
  await page.getByRole('link', { name: /^T2 .*: done$/ }).waitFor();
  expect(await page.locator('.edge').count()).toBe(1);
  await page.getByRole('link', { name: 'timeline' }).click();
  for (const name of [/^T1: landed/, /^T2: refused/, /^T2: diagnosed/, /^T2: landed/])
    await page.getByRole('link', { name }).waitFor();
  expect(project.landed()).toEqual(['T1', 'T2']);
});

test('a run is started, watched, steered and stopped from a narrow, dark screen', async () => {
  const script = 'case $id in T1) say "Thinking it over"; hold; work; finish;; *) limit 7200;; esac';
  const project = withFakeClaude(sandbox, plan('T1', 'T2'), script);
  project.write({
    '.ralph.toml': project.read('.ralph.toml').replace('[defaults]', '[defaults]\nmax_cost = 5'),
  });
  const { page, sees, press } = await visit(project, {
    viewport: { width: 360, height: 700 },
    colorScheme: 'dark',
  });

  await press('Start…');
  await press('Start the run');
  await sees('Thinking it over', 'Running agents');
  await press('Add…');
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
  await sees('$1.00 of $5.00', 'Cost');
  await press('Resume');
  await sees(/Resumes in (1h 59m|2h)/);

  expect(
    await page.evaluate(() => [
      document.documentElement.scrollWidth,
      getComputedStyle(document.body).backgroundColor,
    ]),
  ).toEqual([360, 'rgb(15, 18, 22)']);
  await page.getByRole('link', { name: 'T3 One more' }).click();
  await press('Skip');
  await sees('Skipped T3 in .ralph/tasks.json.');
  await press('Stop now');
  await sees('Stopped.');
  expect((await project.status()).state).toBe('stopped');
});

test("a pipeline's plan is shown with its commands, and approved", async () => {
  const project = says(sandbox.project());
  await project.ralph(['pipeline', 'start', 'Two things', '--branch', 'two', ...CREW]);
  const { page, sees, press } = await visit(project);

  await sees('test -f T1.txt', 'What to do next');
  expect(await page.locator('[aria-current=step]').textContent()).toBe('approve plan');
  // The page's click is held back until the draft has changed.
  await page.route(
    /\/api\/approve/,
    async (route) => {
      await project.ralph(['task', 'add', 'Bow', '--verify', 'test -f T3.txt']);
      await project.ralph(['approve']);
      await route.continue();
    },
    { times: 1 },
  );
  await press('Approve');
  await sees('has changed since it was shown');
  await sees('test -f T3.txt', 'What to do next');
  await press('Approve');
  await sees('3 of 3 tasks done');
  await project.ralph(['attach']);
});

test('tasks are seeded by an agent', async () => {
  const project = says(sandbox.project(plan('A1')));
  await project.ralph(['run', '--verify', 'true', ...CREW]);
  const { page, sees, press } = await visit(project);

  await press('Seed…');
  await page.getByLabel('The feature').fill('Two things');
  await press('Plan it');
  await sees('Make T2', 'Tasks');
});

test('past runs open with the engine down, and the page says when ralph is gone', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1'));
  reviewsWith(project, REJECT);
  await project.ralph([...runAll(), '--review-each', '--max-attempts', '1']);
  await project.ralph(['stop']);
  await project.ralph(['task', 'add', 'Later']);
  reviewsWith(project, APPROVE);
  await project.ralph(runAll());
  await own.ralph(['engine', 'stop']);
  const { page, sees, close } = await visit(project);

  await sees('1 of 2 tasks done');
  await page.getByLabel('Run', { exact: true }).selectOption({ index: 2 });
  await sees('0 of 1 task done');
  await page.getByRole('link', { name: 'T1 Do T1' }).first().click();
  await sees('Not asked for', 'Attempts');
  expect([
    await page.getByRole('button', { name: /Requeue|Start/ }).count(),
    (await own.engine()).state,
  ]).toEqual([0, 'stopped']);
  close();
  await sees('ralph is not responding.');
});

test('with no plan it says what to do, and shows one as soon as it is there', async () => {
  const project = sandbox.project();
  const { sees } = await visit(project);

  await sees('ralph init');
  project.write(plan('T1'));
  await sees('0 of 1 task done');
});
