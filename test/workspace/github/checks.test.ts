import { expect, test } from 'vitest';
import { sharedSandbox } from '../../support/e2e.ts';
import { onStandIn } from '../../support/forge.ts';
import { until } from '../../support/sandbox.js';

const sandbox = sharedSandbox();
const COMMIT = 'a'.repeat(40);
const results = async (forge, commit = COMMIT) =>
  Object.fromEntries(
    (await forge.checks(commit)).map(({ name, result, cancelled }) => [
      name,
      cancelled ? 'cancelled' : result,
    ]),
  );
const ended = (forge, commit) =>
  until(async () => {
    const checks = await forge.checks(commit);
    return checks.every(({ result }) => result !== 'pending') && checks;
  });

test("a failed job's log is read without giving the token away, and a rerun replaces its attempt", async () => {
  const ci = { lint: 'true', test: 'cat a.txt; grep -q two a.txt' };
  const { github, forge } = await onStandIn(sandbox, { ci });
  const release = github.ci.hold();
  const commit = github.push('work', { 'a.txt': 'wrong\n' });
  expect(await results(forge, commit)).toEqual({ 'ci.yml / lint': 'pending', 'ci.yml / test': 'pending' });
  release();

  const [lint, failed] = await ended(forge, commit);
  expect([lint.result, failed]).toMatchObject(['passed', { result: 'failed', wasRerun: false }]);
  expect(await forge.log(commit, failed)).toMatch(/^\d{4}-.*Z wrong\n\S+ ##\[error\].*exit code 1/s);
  expect(github.server.requests.at(-1)).toMatchObject({
    path: expect.stringContaining('/downloads/'),
    hadToken: false,
  });

  expect(await forge.rerun(failed.rerunId)).toBe(true);
  const [, again] = await ended(forge, commit);
  expect(again).toMatchObject({ name: failed.name, result: 'failed', wasRerun: true });
  expect(again.attemptId).not.toBe(failed.attemptId);
  github.rules.reruns = false;
  expect(await forge.rerun(failed.rerunId)).toBe(false);
});

test('a flaky job passes when it is run again', async () => {
  const { github, forge } = await onStandIn(sandbox, { ci: 'true' });
  github.ci.flakeOnce(/work/);
  const commit = github.push('work', {});
  const [flaky] = await ended(forge, commit);
  await forge.rerun(flaky.rerunId);

  expect([flaky.result, await ended(forge, commit)]).toMatchObject(['failed', [{ result: 'passed' }]]);
});

test('statuses and the checks of other apps count, with their summaries for a log', async () => {
  const { github, forge } = await onStandIn(sandbox, { ci: 'echo Broken; false' });
  expect(await forge.checks(COMMIT)).toEqual([]);
  github.ci.usesStatuses = true;
  const commit = github.push('work', {});
  const annotations = [{ path: 'a.txt', line: 2, message: 'Unused' }];
  github.ci.addCheck(commit, { name: 'scan', conclusion: 'timed_out', summary: 'One problem', annotations });
  const checks = await ended(forge, commit);

  expect(checks).toMatchObject([
    { name: 'other-app / scan', result: 'failed', rerunId: null },
    { name: 'test', result: 'failed', rerunId: null },
  ]);
  expect(await Promise.all(checks.map((check) => forge.log(commit, check)))).toEqual([
    'One problem\na.txt:2: Unused',
    'Broken',
  ]);
});

test('a workflow run counts where its jobs do not tell the whole story', async () => {
  const { github, forge } = await onStandIn(sandbox);
  const add = (file, conclusion, job, more) => {
    const run = github.ci.addRun(COMMIT, { file, conclusion, ...more });
    if (job) github.ci.addCheck(COMMIT, { name: 'job', conclusion: job, run });
  };
  add('rejected', 'startup_failure');
  add('unapproved', 'action_required');
  add('more-to-come', null, 'success');
  add('stopped', 'cancelled', 'cancelled');
  add('skipped', 'skipped', 'skipped');
  add('allowed-to-fail', 'success', 'failure');
  add('replaced', 'cancelled', 'cancelled');
  add('replaced', 'success', 'success');
  add('twice', 'failure', 'failure', { event: 'pull_request' });
  add('twice', 'success', 'success');
  add('nightly', 'failure', 'failure', { event: 'schedule' });

  expect(await results(forge)).toEqual({
    rejected: 'failed',
    unapproved: 'needs_person',
    'more-to-come': 'pending',
    'more-to-come / job': 'passed',
    'stopped / job': 'cancelled',
    'skipped / job': 'neutral',
    'allowed-to-fail / job': 'neutral',
    'replaced / job': 'passed',
    'twice / job': 'failed',
  });
  const rejected = (await forge.checks(COMMIT)).find(({ name }) => name === 'rejected');
  expect([rejected.rerunId, await forge.log(COMMIT, rejected)]).toEqual([null, '']);
});

test('a failure on a later page is seen, and a list that cannot be read is not taken for empty', async () => {
  const { github, forge } = await onStandIn(sandbox);
  for (let n = 0; n < 130; n++)
    github.ci.addCheck(COMMIT, { name: `${n}`, conclusion: n ? 'success' : 'failure' });
  expect((await results(forge))['other-app / 0']).toBe('failed');

  github.server.fail(/actions\/runs/, { status: 403, message: 'Resource not accessible' });
  await expect(forge.checks(COMMIT)).rejects.toMatchObject({ kind: 'refused' });
});

test('of a huge log, whole lines from its end are kept', async () => {
  const { github, forge } = await onStandIn(sandbox);
  const run = github.ci.addRun(COMMIT, { conclusion: 'failure' });
  const log = `${'a line of noise\n'.repeat(500_000)}the error\n`;
  github.ci.addCheck(COMMIT, { name: 'test', conclusion: 'failure', run, log });
  const kept = await forge.log(COMMIT, (await forge.checks(COMMIT))[0]);

  expect([kept.slice(0, 6), kept.slice(-10), kept.length <= 2_000_000]).toEqual([
    'a line',
    'the error\n',
    true,
  ]);
});
