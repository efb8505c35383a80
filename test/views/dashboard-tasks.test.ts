// The dashboard's pages about tasks and runs, in Chromium, against real runs of scripted agents.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { diagnosesWith, ownSandbox, plan, runAll, sharedSandbox } from '../support/e2e.ts';
import { visit } from './dashboard-page.ts';

const sandbox = sharedSandbox();
const MARKUP = '<img src=x onerror=alert(1)>';

test('a task that was set aside is looked into, tried again, redone and taken over', async () => {
  const project = sandbox.project(
    plan('T1', { id: 'T2', title: `Show ${MARKUP}`, dependsOn: ['T1'] }, { id: 'T3', dependsOn: ['T2'] }),
  );
  diagnosesWith(project, { category: 'implementation_error', summary: 'The flag is wrong.' });
  const agent = `echo 'Said ${MARKUP}'; echo 'And more'; [ $id != T3 ] || hold; echo "const answer = $n;" > $id.js; rm -f broken
    [ $id = T1 ] || grep -q 'Use the other flag' $NOTES/prompt-$id-$n || echo 'It is broken' > broken`;
  await project.ralph([...runAll(agent), '--max-attempts', '1']);
  const { page, sees, press, open } = await visit(project, {
    permissions: ['clipboard-read', 'clipboard-write'],
  });

  await sees('The flag is wrong.', 'Needs you');
  const rows = await page.getByRole('row').allInnerTexts();
  expect(rows[1]).toMatch(/Done\s+T1 Do T1\s+reviewed, not tested\s+[\d.]+s\s+[\da-f]{7}/);
  expect(rows[3]).toMatch(/To do\s+T3 Do T3 Waits for T2/);
  await open(`T2 Show ${MARKUP}`);
  await sees('It is broken', 'Changes that have not landed');
  expect(await page.locator('.add .hljs-keyword').allInnerTexts()).toEqual(['const']);
  for (const [tab, text] of Object.entries({
    Prompt: 'Your task: T2',
    Evidence: 'Intact',
    Transcript: `Said ${MARKUP}`,
  })) {
    await press(tab);
    await sees(text, 'Attempts');
  }
  await page.keyboard.press('/');
  await page.keyboard.type('and MORE');
  await sees('1 matching line');
  await press('Copy');
  await sees('Copied.');
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('And more\n');
  const temporal = await page.getByRole('link', { name: 'Temporal' }).getAttribute('href');
  expect((await fetch(temporal.replace('/namespaces/', '/api/v1/namespaces/'))).status).toBe(200);

  await press('Try again…');
  await page.getByLabel('A hint').fill('Use the other flag');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await sees('The reviewer approved the task as a whole.', 'Criteria');

  await project.noted('holding');
  await open('Overview');
  await open('T3 Do T3');
  await press('Take over…');
  await press('Take it over');
  const folder = await page
    .getByRole('region', { name: 'You have taken this task over' })
    .locator('code')
    .innerText();
  writeFileSync(join(folder, 'mine.txt'), 'By hand\n');
  await press('Hand in');
  await sees('T3 is done.');

  await open('Graph');
  await page.getByRole('link', { name: /^T3 .*: done$/ }).waitFor();
  expect(await page.locator('.edge').count()).toBe(2);
  await page.getByRole('link', { name: /^T1 / }).click();
  await press('Redo…');
  await page.getByLabel('What should be different').fill('Once more');
  await press('Build it again');
  await sees('const answer = 2;', 'Changes');
  await open('Stats');
  await sees('A failed check', 'Why attempts did not land');
  expect(project.landed()).toEqual(['T1', 'T2', 'T3', 'T1']);
  await project.ralph(['attach']);
});

test("a rewritten plan has none of the old tasks' work, and an earlier run keeps its own plan", async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1', { id: 'T2', dependsOn: ['T1'] }));
  await project.ralph(runAll());
  project.write(plan({ id: 'T1', title: 'Something new' }, { id: 'T2', title: 'Another' }, 'T3'));
  project.commit('Plan again');
  await project.ralph(['engine', 'stop']);
  const { page, sees, open, close } = await visit(project);

  await sees('0 of 3 tasks done');
  const answered = page.waitForResponse(/api\/task/);
  await open('T1 Something new');
  expect((await (await answered).json()).attempts).toEqual([]);

  await open('Runs');
  await sees('2 landed, 2 of 2 done');
  await open('.ralph/tasks.json');
  await open('Graph');
  await page.getByRole('link', { name: 'T2 Do T2: done' }).waitFor();
  expect(await page.locator('.edge').count()).toBe(1);
  await open('Timeline');
  await page.getByRole('link', { name: /^T1: landed, .* from \d+:\d\d/ }).click();
  await sees('T1.txt', 'Changes');
  expect([
    await page.getByRole('button', { name: /Redo|Start/ }).count(),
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
