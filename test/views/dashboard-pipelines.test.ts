// Pipelines and the backlog on the dashboard, in Chromium. GitHub is a stand-in.
import { expect, test } from 'vitest';
import { CREW, draft, drafted, says, verdict } from '../support/crew.js';
import { plan, sharedSandbox } from '../support/e2e.ts';
import { OPTIONS, onGitHub } from '../support/following.ts';
import { visit } from './dashboard-page.ts';

const sandbox = sharedSandbox();
const P1 = { severity: 'P1', title: 'the hole', file: 'T1.txt', line: 1 };

test('a draft is rejected, edited and approved as it is shown, and a P1 finding stays in sight until after its fix', async () => {
  const project = says(sandbox.project(), {
    'plan-revise': draft(drafted('T1', { acceptance: ['It waves'] })),
    'review-security': `if [ -e "$NOTES/go" ]; then ${verdict()} else ${verdict(P1)} fi`,
  });
  await project.ralph(['pipeline', 'start', 'Two things', '--branch', 'two', ...CREW], {
    env: { RALPH_PIPELINE_FIX_ROUNDS: '1' },
  });
  const { page, sees, press } = await visit(project, { env: { RALPH_PIPELINE_FIX_ROUNDS: '1' } });

  await sees('All of it.', 'PRD');
  await page.locator('.edge').waitFor({ state: 'attached' });
  expect(await page.locator('[aria-current=step]').textContent()).toBe('Approve plan');
  await press('Reject…');
  await page.getByLabel('What should change?').fill('One task is enough');
  await press('Send it to the planner');
  await sees('It waves', 'Tasks');
  expect(project.note('prompt-plan-revise')).toContain('One task is enough');

  // The page's click is held back until the draft has been edited.
  const file = await page.getByText(/pipelines.*tasks\.json/).innerText();
  const edit = async (route) => {
    project.write({ [file]: project.read(file).replace('test -f T1.txt', 'test -s T1.txt') });
    await route.continue();
  };
  await page.route(/\/api\/approve/, edit, { times: 1 });
  await press('Approve');
  await sees('has changed since it was shown');
  await page.reload();
  await sees('test -s T1.txt', 'Tasks');
  await press('Approve');

  await sees('1 P1 finding remains', 'Needs you');
  await sees('the last review found it again', 'Review of the branch');
  project.git('switch', '--quiet', 'two');
  project.write({ 'T1.txt': 'No hole\n' });
  project.commit('Close the hole');
  project.git('switch', '--quiet', 'main');
  project.release();
  await press('Resume');
  await sees(/Fixed by T2 .*next review did not find it/, 'Review of the branch');
  await project.ralph(['attach']);
});

test('tasks are planned by an agent', async () => {
  const project = says(sandbox.project(plan('A1')));
  await project.ralph(['run', '--verify', 'true', ...CREW]);
  const { page, sees, press } = await visit(project);

  await press('Plan a feature…');
  await page.getByLabel('The feature').fill('Two things');
  await press('Plan it');
  await sees('Make T2', 'Tasks');
});

test("the backlog's page has its issue, the issue's run and its pull request, and stops the backlog", async () => {
  const { project, github, ralph } = await onGitHub(sandbox, { plan: draft(drafted('T1')) });
  github.issues.add({ title: 'Make it', body: 'Please.', labels: ['ralph'] });
  expect((await ralph('backlog', 'start', '--label', 'ralph', '--autonomous', ...OPTIONS)).code).toBe(0);
  const { page, sees, press, open } = await visit(project, { env: github.env });

  await open('Backlog');
  await sees('#2 Make it', 'Pull requests');
  await sees('In review', 'Issues labelled');
  await open('issue-1');
  await sees('1 of 1 task done');
  const answered = page.waitForResponse(/api\/task/);
  await open('T1 Make T1');
  // The checkout has no plan, so only the issue's own plan can have this.
  expect((await (await answered).json()).task.verify).toBe('test -f T1.txt');
  await sees('T1.txt', 'Changes');
  await open('Backlog');
  await press('Stop the backlog…');
  await press('Stop the backlog');
  await sees('The backlog has stopped.');
  expect((await ralph('backlog', 'status', '--json')).json().state).toBe('stopped');
});
