import { expect, test } from 'vitest';
import { CREW, prints, says, verdict } from '../support/crew.js';
import { calls, isRunning, ownSandbox, plan, sharedSandbox, until } from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();
/** Notes each run by the candidate's answer. */
const CHECK = 'cat answer >> "$NOTES/checked"; grep good answer';
const TASK = { id: 'T1', verify: CHECK };
const run = (count: number) => ['run', '--json', '--verify', 'true', '--candidates', String(count), ...CREW];
/** Each candidate has a slot of its own, and gives the answer at that position. */
const answers = (...all: string[]) => `set -- ${all.join(' ')}; shift $((RALPH_SLOT - 1)); echo $1 > answer`;
const ends = (result) =>
  result.events('iteration_done').toSorted((a, b) => a.attempt - b.attempt || a.candidate - b.candidate);
const lines = (text: string) => text.split('\n').filter(Boolean).sort();
const keptAnswers = (project) =>
  lines(project.git('for-each-ref', '--format=%(refname)', 'refs/ralph/work')).map((ref) =>
    project.git('show', `${ref}:answer`),
  );

test('checks filter, a duplicate drops out, and the one that the reviewer picks lands', async () => {
  const project = says(sandbox.project(plan(TASK)), {
    build: answers('good-1', 'bad', 'bad', 'good-4'),
    'review-pick': prints({ reason: 'It is clearer.', pick: 4 }),
  });
  const result = await project.ralph(run(4));
  const [task] = (await project.status()).tasks;

  expect([result.code, project.read('answer')], result.output).toEqual([0, 'good-4\n']);
  expect(calls(project).sort()).toEqual([...Array(4).fill('build-T1'), 'review-pick']);
  expect(project.note('prompt-review-pick').match(/(?<=^\+)(?:good|bad).*/gm)).toEqual(['good-1', 'good-4']);
  // A failure is repeated before it is believed.
  expect(lines(project.note('checked'))).toEqual(['bad', 'bad', 'good-1', 'good-4']);
  expect(keptAnswers(project)).toEqual(['good-1', 'bad', 'bad']);
  expect(ends(result).map(({ outcome }) => outcome)).toEqual([...Array(3).fill('not_chosen'), 'landed']);
  expect(result.events('iteration_done').filter(({ reason }) => /same files/.test(reason))).toHaveLength(1);
  expect([task.attempts, task.proof, task.ledger.length]).toEqual([1, 'tested', 4]);
  expect((await project.ralph(['logs'])).stdout).toMatch(
    /picked candidate 4[\s\S]*candidate 1 is not chosen/,
  );
  expect(result.events('check').filter(({ passed }) => passed)).toContainEqual(
    expect.objectContaining({ name: 'task', candidate: 4 }),
  );
  expect((await project.ralph(['logs'])).stdout).toMatch(/T1 #4 ✓ task check/);
  const [report] = /\S+\.md/.exec((await project.ralph(['report'])).stdout);
  expect(project.read(report)).toMatch(/candidate 1, not chosen.*\n.*its work is under refs/);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('if the pick is rejected, the runner-up lands with no new builder and no second run of its check', async () => {
  const project = says(sandbox.project(plan('T1')), {
    build: answers('good-1', 'good-2'),
    'review-pick': prints({ reason: '', pick: 2 }),
    review: `if grep -q 2 answer; then ${verdict({ severity: 'P1', title: 'It is wrong' })}else ${verdict()}fi`,
  });
  const check = 'cat answer >> "$NOTES/checked" || true';
  const result = await project.ralph([...run(2), '--verify', check, '--max-attempts', '1']);

  expect([result.code, project.read('answer')], result.output).toEqual([0, 'good-1\n']);
  expect(calls(project).filter((call) => call.startsWith('build'))).toHaveLength(2);
  expect(lines(project.note('checked'))).toEqual(['good-1', 'good-2']);
  expect(keptAnswers(project)).toContain('good-2');
  expect(result.output).toContain('Another candidate of T1 has passed its checks');
});

test("a pipeline's tasks have candidates too", async () => {
  const project = says(sandbox.project(plan(TASK)), {
    build: answers('good-1', 'good-2'),
    'review-pick': prints({ pick: 2 }),
  });
  const args = ['--autonomous', '--plan', '.ralph/tasks.json', '--candidates', '2', '--verify', 'true'];
  const result = await project.ralph(['pipeline', 'start', ...args, ...CREW]);
  const { branch } = await project.status();

  expect(project.git('show', `${branch}:answer`), result.output).toBe('good-2');
});

test('if all fail, that is one attempt, and the next continues from the best', async () => {
  const project = says(sandbox.project(plan(TASK)), {
    build: `if [ $n = 1 ]; then [ $RALPH_SLOT = 1 ] || echo nearly > answer
      else [ $RALPH_SLOT = 1 ] || echo "good, from $(cat answer)" > answer; fi`,
  });
  const result = await project.ralph([...run(2), '--all']);

  expect([result.code, project.read('answer')], result.output).toEqual([0, 'good, from nearly\n']);
  expect(ends(result).map(({ attempt, outcome }) => `${attempt} ${outcome}`)).toEqual([
    '1 not_chosen',
    '1 refused',
    '2 not_chosen',
    '2 landed',
  ]);
  expect(project.note('prompt-build-T1')).toMatch(/Why the last attempt[\s\S]*grep good answer/);
  expect(calls(project)).not.toContain('review-pick');
});

test('only the last attempt has candidates, on each provider, beside other tasks, and all are paid for', async () => {
  const project = withFakeClaude(
    sandbox,
    plan('T1', 'T2'),
    'if [ $id = T2 ]; then work; else echo $n$RALPH_SLOT > broken; fi; finish',
    `[providers.command]\ncommand = "rm broken; touch fixed"`,
  );
  const env = { RALPH_CANDIDATES: '3', RALPH_CANDIDATES_ON: 'last_attempt', RALPH_DIAGNOSE: 'false' };
  const args = ['--fallback', 'command', '--parallel', '2', '--max-attempts', '2'];
  const result = await project.ralph(['run', '--all', '--json', ...args], { env });
  const status = await project.status();

  expect([result.code, project.has('fixed')], result.output).toEqual([0, true]);
  expect(calls(project).sort()).toEqual(['T1', 'T1', 'T1', 'T2']);
  expect([status.usage.costUsd, ...status.tasks.map(({ costUsd }) => costUsd)]).toEqual([4, 3, 1]);
});

test('a crash pays for no candidate twice, and after a stop only the unfinished ones start again', async () => {
  const own = ownSandbox();
  const project = says(own.project(plan(TASK)), {
    build: `echo $RALPH_SLOT >> "$NOTES/slots"; ${answers('good-1', 'bad', 'worse')}
      [ $RALPH_SLOT = 1 ] || { echo $$ >> "$NOTES/pids"; hold; }`,
  });
  const running = project.start(run(3));
  await until(() => project.note('checked') && lines(project.note('pids')).length === 2);
  const [worker] = (await own.engine()).workerPids;
  process.kill(worker, 'SIGKILL');
  await until(async () => (await own.engine()).workerPids.some((pid) => pid !== worker));
  const { agents } = await project.status();
  await project.ralph(['stop', '--now']);

  expect(agents.map(({ candidate }) => candidate)).toEqual([1, 2, 3]);
  expect(agents[1]).toMatchObject({
    attempt: expect.stringMatching(/\/002-t1-attempt-1$/i),
    call: { role: 'build', provider: 'command', model: null },
  });
  expect(ends(await running.done).map(({ outcome }) => outcome)).toEqual(Array(3).fill('stopped'));
  expect([calls(project).length, lines(project.note('pids')).filter(isRunning)]).toEqual([3, []]);

  project.release();
  const result = await project.ralph(run(3));
  expect([result.code, project.read('answer')], result.output).toEqual([0, 'good-1\n']);
  expect((await project.ralph(['evidence', 'show', 'T1'])).stdout).toContain('attempt 1: landed');
  expect(lines(project.note('slots'))).toEqual(['1', '2', '2', '3', '3']);
});
