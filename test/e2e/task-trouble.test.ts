// Trouble with one task, or with git, must not end the run or keep a command from working.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { calls, isRunning, plan, runAll, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();

test('two long ids that differ only at the end are separate tasks', async () => {
  const ids = ['a', 'b'].map((end) => `${'implement-the-very-long-feature-'.repeat(3)}${end}`);
  const project = sandbox.project(plan(...ids));
  const result = await project.ralph([...runAll(), '--parallel', '2']);

  expect([result.code, project.landed().sort()], result.output).toEqual([0, ids]);
});

test('pruning the repository during a parallel run loses no work, and `reset` still works', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3', 'T4'));
  const check = `[ -z "$RALPH_TASK_ID" ] && exit
    echo in > "$NOTES/checking-$RALPH_TASK_ID"; until [ -e "$NOTES/go" ]; do sleep 0.05; done`;
  const run = project.start([...runAll('work', check), '--parallel', '3']);
  await Promise.all(['T1', 'T2', 'T3'].map((id) => project.noted(`checking-${id}`)));
  project.git('gc', '--quiet', '--prune=now');
  project.release();

  const result = await run.done;
  expect([result.code, calls(project).sort()], result.output).toEqual([0, ['T1', 'T2', 'T3', 'T4']]);
  expect(project.landed()).toHaveLength(4);
  project.git('gc', '--quiet', '--prune=now');
  expect((await project.ralph(['reset'])).code).toBe(0);
});

test('a task whose files git cannot read is set aside, and the other tasks land', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3'), '.gitattributes': '*.bad filter=broken\n' });
  project.git('config', 'filter.broken.clean', 'false');
  project.git('config', 'filter.broken.required', 'true');
  const result = await project.ralph([
    ...runAll('work; [ $id != T1 ] || echo x > x.bad'),
    '--max-attempts',
    '1',
  ]);

  expect([result.code, project.landed()], result.output).toEqual([1, ['T2', 'T3']]);
  expect(statuses(await project.status())).toEqual({ T1: 'dead_letter', T2: 'done', T3: 'done' });
  expect(result.stdout).toContain('x.bad');
});

/** A program that notes its pid and then waits, as for a passphrase, until the test releases it. */
const WAIT =
  '[ -e "$NOTES/go" ] || echo $$ > "$NOTES/waiting"; until [ -e "$NOTES/go" ]; do sleep 0.05; done';
const hook = (name) => (project) => project.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${WAIT}\n` });

function signingPrompt(project) {
  const signature = 'cat > /dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature';
  project.write({ '.git/sign': `#!/bin/sh\n${WAIT}\n${signature}\n` });
  project.git('config', 'gpg.program', join(project.dir, '.git/sign'));
  project.git('config', 'commit.gpgSign', 'true');
}

test('`--max-time` ends a run whose first step, the commit of the plan, waits for a signature', async () => {
  const project = sandbox.project({ 'README.md': '' });
  project.write(plan('T1'));
  signingPrompt(project);
  const { code, stdout } = await project.ralph([...runAll(), '--max-time', '1s']);

  expect([code, stdout]).toEqual([2, expect.stringContaining('The budget of 1s is spent')]);
});

describe.each([
  ['a pre-commit hook', hook('pre-commit')],
  ['a post-merge hook', hook('post-merge')],
  ['a signing prompt', signingPrompt],
])('while %s waits', (_, setUp) => {
  test('`pause` takes effect and `stop --now` ends it, and the next run repeats no agent call', async () => {
    const project = sandbox.project(plan('T1', 'T2'));
    setUp(project);
    const run = project.start(runAll());
    const pid = await project.noted('waiting');

    expect((await project.ralph(['pause', '--json'])).json().state).toBe('paused');
    expect([(await project.status()).state, isRunning(pid)]).toEqual(['paused', true]);
    expect((await project.ralph(['stop', '--now'])).code).toBe(0);
    expect([(await run.done).code, isRunning(pid)]).toEqual([2, false]);

    project.release();
    const result = await project.ralph(runAll());
    expect([result.code, project.landed(), calls(project)], result.output).toEqual([
      0,
      ['T1', 'T2'],
      ['T1', 'T2'],
    ]);
  });

  test('`--max-time` ends the run', async () => {
    const project = sandbox.project(plan('T1', 'T2'));
    setUp(project);
    const run = project.start([...runAll(), '--max-time', '1h']);
    const pid = await project.noted('waiting');
    // A second `ralph run` joins the open run and changes its limits.
    await project.ralph(['run', '--all', '--max-time', '1s']);

    const result = await run.done;
    expect([result.code, isRunning(pid)], result.output).toEqual([2, false]);
    expect(result.stdout).toContain('The budget of 1s is spent');
  });
});
