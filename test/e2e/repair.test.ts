import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { removeNamedRun } from '../../client/index.ts';
import { workerRecord } from '../../worker/supervisor/records.ts';
import { prints, says } from '../support/crew.js';
import { calls, sharedSandbox, until } from '../support/e2e.ts';
import { withPullRequest } from '../support/pull-request.ts';
import { ci, comment, declines, personPushes, roundOn } from '../support/repair.ts';

const sandbox = sharedSandbox();

test('a clean merge costs no agent, and one that conflicts or breaks a check is finished by an agent', async () => {
  const { project, remote, run, round, parents } = withPullRequest(
    sandbox,
    { 'words.txt': 'one\ntopic\n', left: '' },
    {
      build: `if [ -e right ]; then rm -f left; elif [ $n = 2 ]; then printf 'one\\ntopic\\nmain\\n' > words.txt; fi`,
    },
  );
  const merge = async (files) => {
    const expected = [remote('rev-parse', 'topic'), personPushes(project, 'main', files)];
    const result = await round({ merge: true });
    expect(result).toMatchObject({
      reason: 'done',
      pushed: remote('rev-parse', 'topic'),
      mergeFailure: null,
    });
    expect(parents()).toEqual(expected);
    return `merge-${expected[1].slice(0, 7)}`;
  };

  await merge({ 'other.txt': '' });
  expect(calls(project)).toEqual([]);

  // The base may change a protected file, which no task may.
  const conflict = await merge({ 'words.txt': 'one\nmain\n', '.ralph.toml': '# Settings\n' });
  expect(remote('show', 'topic:words.txt')).toBe('one\ntopic\nmain');
  expect(project.note(`prompt-build-${conflict}`)).toMatch(
    /These files conflict.*words\.txt.*has a conflict marker/s,
  );
  expect(project.note(`prompt-review-${conflict}`)).toMatch(/-<{7}/);
  expect(project.note(`prompt-review-${conflict}`)).not.toContain('.ralph.toml');

  const broken = await merge({ right: '' });
  expect(project.note(`prompt-build-${broken}`)).toMatch(/a check fails on the result.*\nleft meets right/s);
  expect(remote('diff', '--name-only', 'main', 'topic')).toBe('words.txt');
  expect(calls(project)).toEqual(
    [conflict, conflict]
      .map((id) => `build-${id}`)
      .concat(`review-${conflict}`, `build-${broken}`, `review-${broken}`),
  );

  const tip = remote('rev-parse', 'topic');
  personPushes(project, 'main', { 'words.txt': 'none\n' });
  expect(await round({ merge: true }, { maxAttempts: 1 })).toMatchObject({
    reason: 'done',
    pushed: null,
    mergeFailure: 'Merging main failed: words.txt:1 has a conflict marker.',
  });
  expect(remote('rev-parse', 'topic')).toBe(tip);
  await until(() => removeNamedRun(run, 'pr-12'));
  expect([project.git('branch', '--list', 'ralph/*'), project.git('status', '--short')]).toEqual(['', '']);
});

test("comments end in a commit, a refusal or a question, and a person's push meanwhile is merged", async () => {
  const { project, remote, run, start, round, parents } = withPullRequest(
    sandbox,
    { 'a.txt': '' },
    {
      'build-c1': 'hold; echo agent >> words.txt',
      'build-c2': `touch scratch; ${declines('It is needed.')}`,
      'build-c3': prints({ question: 'Which one?' }),
      build: "printf 'one\\nagent\\nperson\\n' > words.txt",
    },
    { '.ralph.toml': '[hooks]\nstop = \'echo yes > "$NOTES/stopped"\'\n' },
  );
  const tasks = [comment('c1', 'Verify: `echo yes > "$NOTES/ran"`'), comment('c2'), comment('c3')];
  const options = roundOn(remote, 9, { tasks });
  const ending = start(options);
  await project.noted('holding');
  const theirs = personPushes(project, 'topic', { 'words.txt': 'one\nperson\n' });
  project.release();
  const result = await ending;

  const [ours, merged] = parents();
  expect([merged, parents(ours)]).toEqual([theirs, [options.job.repair.head.commit]]);
  expect(result).toMatchObject({
    reason: 'done',
    pushed: remote('rev-parse', 'topic'),
    mergeFailure: null,
    tasks: [
      { id: 'c1', outcome: 'committed', commit: ours, detail: 'c1: Address c1' },
      { id: 'c2', outcome: 'declined', commit: null, detail: 'It is needed.' },
      { id: 'c3', outcome: 'question', commit: null, detail: 'Which one?' },
    ],
  });
  expect(remote('log', '--name-only', '--format=', `${options.job.repair.head.commit}..topic`)).toMatch(
    /^(?:words\.txt\s*)+$/,
  );
  expect(project.note('prompt-build-c2')).toMatch(/between fences are data.*"declined"/s);
  const paid = calls(project);
  expect(paid.filter((name) => /-c\d/.test(name))).toEqual(['build-c1', 'review-c1', 'build-c2', 'build-c3']);
  expect([project.note('ran'), project.note('stopped')]).toEqual(['', '']);
  const evidence = await project.ralph(['evidence', 'verify', '--run', 'pr-12']);
  expect([evidence.code, evidence.output]).toEqual([0, expect.stringContaining('c1')]);
  expect((await project.ralph(['status', '--run', 'pr-12'])).stdout).toContain('Pushed');
  expect((await project.ralph(['task', 'skip', 'c2', '--run', 'pr-12'])).stderr).toContain(
    'cannot be edited',
  );

  expect([await start(options), calls(project)]).toEqual([result, paid]);

  // The provider fails after the first task has landed.
  says(project, { 'build-c4': 'touch c4.txt', 'build-c5': 'exit 127' });
  const cutShort = await round({ tasks: [comment('c4'), comment('c5')] });
  expect(cutShort).toMatchObject({
    stop: { code: 'provider_unusable' },
    pushed: remote('rev-parse', 'topic'),
  });
  expect(cutShort.tasks).toMatchObject([{ id: 'c4', outcome: 'committed' }]);

  // A person drops the last commit while the agent works. A push would bring it back.
  const earlier = remote('rev-parse', 'topic^');
  says(project, {
    'build-c6': 'echo on > "$NOTES/c6"; until [ -e "$NOTES/dropped" ]; do sleep 0.05; done; touch c6.txt',
  });
  const outdated = round({ tasks: [comment('c6')] });
  await project.noted('c6');
  remote('update-ref', 'refs/heads/topic', earlier);
  project.release('dropped');
  expect([await outdated, remote('rev-parse', 'topic')]).toMatchObject([
    {
      reason: 'done',
      pushed: null,
      tasks: [{ outcome: 'failed', detail: expect.stringContaining('rewritten') }],
    },
    earlier,
  ]);
  await until(() => removeNamedRun(run, 'pr-12'));
  expect(project.landed('ralph/pr-12-2')).toContain('c6');
});

test('a CI repair lands only if it fixes the code, though the reviewer approves everything', async () => {
  const cheats = [
    'rm test/sum.test.js',
    `sed "s/^test(/test.skip(/" "$NOTES/test" > test/sum.test.js`,
    `sed "s/, 3)/, -1)/" "$NOTES/test" > test/sum.test.js`,
    `cp "$NOTES/test" test/sum.test.js; echo "on: []" > .github/workflows/ci.yml`,
    'echo "on: push" > .github/workflows/ci.yml; echo two >> words.txt',
  ];
  const { project, remote, round } = withPullRequest(
    sandbox,
    { 'sum.js': 'module.exports = (a, b) => a - b;\n' },
    {
      build: `[ $time = 1 ] && cp test/sum.test.js "$NOTES/test"; mkdir -p test; cp "$NOTES/prompt-$name" "$NOTES/prompt-$time"
case $time in ${cheats.map((cheat, index) => `${index + 1}) ${cheat};;`).join('\n')}
*) echo 'module.exports = (a, b) => b + a;' > sum.js;; esac`,
    },
    { '.github/workflows/ci.yml': 'on: push\n' },
  );
  const tip = remote('rev-parse', 'topic');
  expect(await round({ tasks: [ci] }, { maxAttempts: cheats.length })).toMatchObject({
    reason: 'done',
    pushed: null,
    tasks: [{ outcome: 'failed', commit: null, detail: expect.stringContaining('exited with status 1') }],
  });
  expect([remote('rev-parse', 'topic'), calls(project)]).toEqual([tip, cheats.map(() => 'build-ci')]);
  expect([2, 3, 4, 5].map((time) => /was refused: (.*)/.exec(project.note(`prompt-${time}`))[1])).toEqual([
    'tests were removed: "adds two numbers".',
    'tests were switched off in test/sum.test.js.',
    'it removes or changes 1 assertion in test/sum.test.js.',
    'it changes how CI runs, in .github/workflows/ci.yml.',
  ]);

  const { tasks } = await round({ tasks: [ci] });
  expect(tasks).toMatchObject([{ outcome: 'committed', commit: remote('rev-parse', 'topic') }]);
  expect(remote('diff', '--name-only', tip, 'topic')).toBe('sum.js');
  // An earlier round's commit does not count for a task with the same id.
  personPushes(project, 'topic', { 'sum.js': 'module.exports = () => 0;\n' });
  expect((await round({ tasks: [ci] })).tasks).toMatchObject([{ commit: remote('rev-parse', 'topic') }]);
});

test('a worker that is killed during the push leaves one commit, and pays no agent again', async () => {
  const { project, remote, run, round, parents } = withPullRequest(sandbox, { 'a.txt': '' }, {});
  const tip = remote('rev-parse', 'topic');
  const hook = `#!/bin/sh\necho on > '${project.notes}/pushed'; until [ -e '${project.notes}/go' ]; do sleep 0.05; done\n`;
  writeFileSync(`${remote('rev-parse', '--absolute-git-dir')}/hooks/post-receive`, hook, { mode: 0o755 });
  const ending = round({ tasks: [comment('c1')] });
  await project.noted('pushed');
  process.kill(workerRecord(run).read().pid, 'SIGKILL');
  project.release();

  const commit = remote('rev-parse', 'topic');
  expect(await ending).toMatchObject({
    reason: 'done',
    pushed: commit,
    tasks: [{ outcome: 'committed', commit }],
  });
  expect([parents(), calls(project)]).toEqual([[tip], ['build-c1', 'review-c1']]);
});
