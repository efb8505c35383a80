// Faults that no agent can fix are found before one is paid, or else at the first sign of them.
import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { calls, isRunning, plan, runAll, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const hook = (name, script) => ({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
const BRANCH = 'git symbolic-ref --short HEAD';
const ASKS = 'exec < /dev/tty || exit 1';
const WITH_ENV = { '.gitignore': '.env\n', '.env': 'SHOP_URL=http://localhost\n' };
const settings = (lines) => ({ '.ralph.toml': `[defaults]\n${lines}\n` });

function projectWith(files, uncommitted = {}) {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3'), ...files });
  project.write(uncommitted);
  return project;
}

async function findingsOf(project, env = {}) {
  const { findings } = (await project.ralph(['doctor', '--json'], { env })).json();
  return Object.fromEntries(
    findings.map(({ subject, level, message, next = '' }) => [subject, `${level}: ${message} ${next}`]),
  );
}

test('doctor tries the set-up, the checks and a commit, and leaves nothing behind', async () => {
  const project = projectWith(settings('setup = "touch installed"\nverify = "test -e installed"'), {
    ...hook('pre-commit', 'git diff --cached --name-only > "$NOTES/staged"'),
    ...hook('post-commit', 'touch "$NOTES/post-commit"'),
  });
  const state = () =>
    ['status --porcelain --ignored', 'for-each-ref', 'worktree list'].map((line) =>
      project.git(...line.split(' ')),
    );
  const before = state();

  expect(await findingsOf(project)).toMatchObject({
    'set-up': 'ok: touch installed ',
    'check results': 'ok: 1 check passed in a fresh worktree ',
    commit: 'ok: your hooks accept a trial commit ',
  });
  expect(project.note('staged')).toContain('.ralph/tasks.json');
  expect([state(), readdirSync(project.notes)]).toEqual([before, ['staged']]);
});

test.each([
  ['set-up', settings('setup = "echo no registry; false"'), {}, /^problem: .*no registry/s],
  [
    'check results',
    { ...WITH_ENV, ...settings('verify = ". ./.env"') },
    {},
    /^problem: .*needs \.env.*\.worktreeinclude/s,
  ],
  ['commit', {}, hook('pre-commit', 'no-such-linter'), /^problem: .*needs no-such-linter/s],
  ['commit', {}, hook('pre-commit', 'echo Connect to the VPN; exit 1'), /^problem: .*Connect to the VPN/s],
  ['commit', {}, hook('prepare-commit-msg', ASKS), /^ok/],
  [
    'commit',
    {},
    { ...hook('prepare-commit-msg', ASKS), ...hook('commit-msg', 'echo "$0 wants a ticket"; exit 1') },
    /^problem: .*\.git\/hooks\/commit-msg wants a ticket/s,
  ],
  ['commit', {}, hook('pre-commit', `[ "$(${BRANCH})" = main ]`), /^ok/],
  ['commit', {}, hook('pre-commit', `[ "$(${BRANCH})" != main ] || ! echo No commits to main.`), /^ok/],
  [
    'commit',
    {},
    hook('pre-commit', `echo "The branch $(${BRANCH}) names no ticket"; exit 1`),
    /^problem: .*The branch main names.*--branch/s,
  ],
  [
    'commit',
    {},
    hook('commit-msg', 'echo name a ticket; exit 1'),
    /^problem: .*name a ticket.*commit_template/s,
  ],
  [
    'commit',
    { 'app.js': '' },
    hook('pre-commit', 'echo app.js:1: unused; exit 1'),
    /^note: .*app\.js:1: unused/s,
  ],
  [
    'commit',
    { '.ralph.toml': '[timeouts]\ncheck = "1s"\n' },
    hook('pre-commit', 'sleep 600'),
    /^problem: .*time limit/,
  ],
])('doctor reports %s: %#', async (subject, files, uncommitted, finding) => {
  expect((await findingsOf(projectWith(files, uncommitted)))[subject]).toMatch(finding);
});

test("a hook that wants the branch's ticket in the subject gets it", async () => {
  const project = projectWith({}, hook('commit-msg', `grep -q '^\\[SHOP-7\\] Do T1$' "$1"`));
  project.git('switch', '--quiet', '--create', 'feature/SHOP-7-cart');

  expect((await findingsOf(project)).commit).toMatch(/^ok/);
});

test('an interrupted doctor ends the check that it started', async () => {
  const project = projectWith(settings(`verify = 'echo $$ > "$NOTES/check"; exec sleep 600'`));
  const doctor = project.start(['doctor'], { env: { RALPH_SANDBOX: 'off' } });
  const pid = Number(await project.noted('check'));
  doctor.child.kill('SIGINT');

  expect([(await doctor.done).code, isRunning(pid)]).toEqual([2, false]);
  expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
});

test('each fault stops the run before any agent, with the words of the tool and the remedy', async () => {
  const project = projectWith(
    { ...WITH_ENV, ...plan({ id: 'T1', validation: '. ./.env && test -e T1.txt' }) },
    hook('pre-commit', 'exec < /dev/tty'),
  );
  project.git('config', 'commit.gpgSign', 'true');
  project.git('config', 'gpg.program', 'false');
  const expectStop = async (message) => {
    const { code, output } = await project.ralph(runAll('work', null));
    expect([code, output, calls(project)]).toEqual([3, expect.stringMatching(message), []]);
  };

  await expectStop(/The check of T1 needs \.env.*Add the line `\.env` to \.worktreeinclude/s);
  project.write({ '.worktreeinclude': '.env\n' });
  await expectStop(/failed to sign.*Unlock your signing key/s);
  project.git('config', 'commit.gpgSign', 'false');
  await expectStop(/needs a terminal.*\/dev\/tty/s);
  rmSync(project.path('.git/hooks/pre-commit'));
  expect([(await project.ralph(runAll('work', null))).code, calls(project)]).toEqual([0, ['T1']]);
});

test('a hook, a check or a signing key that breaks during the run stops it, and no work is built twice', async () => {
  const broken = (name, message) => `if [ -e "$NOTES/${name}" ]; then echo "${message}" >&2; exit 1; fi`;
  const project = projectWith({}, hook('pre-commit', broken('T1', 'Connect to the VPN')));
  project.write({
    '.git/hooks/sign': `#!/bin/sh\n${broken('T3', 'The key is locked')}\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2; cat >/dev/null; echo signed\n`,
  });
  project.git('config', 'commit.gpgSign', 'true');
  project.git('config', 'gpg.program', project.path('.git/hooks/sign'));
  const run = runAll('work; touch "$NOTES/$id"', broken('T2', 'connect ECONNREFUSED 127.0.0.1:5432'));

  for (const [id, message] of [
    ['T1', /refuses even a commit that changes no code: Connect to the VPN/],
    ['T2', /cannot connect to PostgreSQL on port 5432.*Start that server/s],
    ['T3', /The key is locked.*Unlock/s],
  ]) {
    const { code, output } = await project.ralph(run);
    expect([code, output]).toEqual([1, expect.stringMatching(message)]);
    rmSync(`${project.notes}/${id}`);
  }
  expect([(await project.ralph(run)).code, calls(project)]).toEqual([0, ['T1', 'T2', 'T3']]);
});

test("a program that a hook starts only for code, or a check's unknown fault, stops the run too", async () => {
  const project = projectWith({}, hook('pre-commit', 'test ! -e T1.txt || no-such-linter'));
  const run = runAll('work; touch "$NOTES/$id"', 'test ! -e "$NOTES/T2" || ! echo The licence has expired');
  const expectStop = async (message, built) => {
    const { code, output } = await project.ralph(run);
    expect([code, output, calls(project)]).toEqual([1, expect.stringMatching(message), built]);
  };

  await expectStop(/A commit hook needs no-such-linter/, ['T1']);
  rmSync(project.path('.git/hooks/pre-commit'));
  await expectStop(/passed it before.*The licence has expired/, ['T1', 'T2', 'T2']);
});

test("a later task whose check needs .env waits with its work, and a hook's words are shown with its refusal", async () => {
  const project = projectWith(
    { ...WITH_ENV, ...plan('T1', { id: 'T2', validation: '. ./.env && test -e T2.txt' }) },
    hook('pre-commit', 'if grep -qs TODO T1.txt; then echo "T1.txt: remove the TODO"; exit 1; fi'),
  );
  const first = await project.ralph(runAll('work; [ $id$n != T11 ] || echo TODO > T1.txt'));

  expect(first.stdout).toMatch(/refused: a commit hook refused the commit.*T1\.txt: remove the TODO/);
  expect(first.stdout).toMatch(/needs \.env.*\.worktreeinclude.*`ralph requeue T2`/s);
  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'dead_letter' });

  project.write({ '.worktreeinclude': '.env\n' });
  await project.ralph(['requeue', 'T2']);
  expect([(await project.ralph(['attach'])).code, calls(project)]).toEqual([0, ['T1', 'T1', 'T2']]);
  expect(project.note('diagnoses')).toBe('');
});
