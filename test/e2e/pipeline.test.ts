import { expect, onTestFinished, test } from 'vitest';
import { findSandbox } from '../../workspace/sandbox/tools.ts';
import { CREW, draft, drafted, prints, says, verdict } from '../support/crew.js';
import { calls, plan, SANDBOX_OFF, sharedSandbox } from '../support/e2e.ts';
import { addRemote, startGitHub } from '../support/github.js';

const sandbox = sharedSandbox();
const START = ['pipeline', 'start', ...CREW, '--verify', 'test ! -e broken'];
const OF_PLAN = [...START, '--autonomous', '--plan', '.ralph/tasks.json'];
const P1 = { severity: 'P1', title: 'the hole', file: 'T1.txt', line: 1, detail: 'Ask @someone, fixes #9.' };
const asked = (project, role) => calls(project).filter((name) => name.startsWith(role));
const branchOf = async (project) => (await project.status()).branch;

async function onGitHub(files, scripts) {
  const project = says(sandbox.project(files), scripts);
  const remote = addRemote(project);
  const github = await startGitHub(project);
  onTestFinished(github.close);
  return { github, project, remote, env: github.env };
}

test('from an issue to one pull request, with a gap closed, a task added, a finding fixed and GitHub in trouble', async () => {
  const { github, project, remote, env } = await onGitHub(
    { 'a.py': '' },
    {
      analyze: prints({ gaps: ['No goodbye'] }),
      'plan-refine': draft(drafted('T1'), drafted('T2'), drafted('T3')),
      'plan-replenish': `if [ $time = 1 ]; then ${draft(drafted('N1', { title: 'More', check: 'test -f T4.txt', dependsOn: ['T3'] }))} else ${draft()} fi`,
      review: `if [ -e T5.txt ]; then ${verdict({ ...P1, severity: 'P3' })} else ${verdict(P1)} fi`,
    },
  );
  github.issues.add({ title: 'Greet', body: 'Say hello.' });
  github.server.fail(/POST/, {
    status: 403,
    headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1' },
  });
  github.server.fail(/POST/, { applied: true });
  const result = await project.ralph([...START, '--autonomous', '--issue', '1'], { env });
  const branch = await branchOf(project);

  expect(result.code, result.output).toBe(0);
  expect(result.stdout).toMatch(
    /\$ test -f T3.txt[\s\S]*P1: the hole[\s\S]*pull request: https:\/\/github.example\/me\/app\/pull\/2/,
  );
  expect([project.landed(branch), project.landed(), project.git('status', '--short')]).toEqual([
    ['T1', 'T2', 'T3', 'T4', 'T5'],
    [],
    '',
  ]);
  expect(remote('rev-parse', branch)).toBe(project.git('rev-parse', branch));
  expect(github.pulls.all).toMatchObject([{ head: branch, base: 'main', title: 'Greet', draft: false }]);
  expect(github.pulls.all[0].body).toMatch(
    /\| T5 \| Fix the hole \| reviewed[\s\S]*P3: the hole.*security, performance[\s\S]*Cost[\s\S]*Closes #1/,
  );
  expect(github.pulls.all[0].body).toMatch(
    /What proved each task[\s\S]*\*\*T1\*\* Make T1\n {2}- ✓ It is there — .*test -f T1.txt.* fails before the work/,
  );
  expect(github.pulls.all[0].body).not.toMatch(/@someone|#9/);
  expect(project.note('prompt-plan-draft')).toMatch(
    /Say hello[\s\S]*Notes on the repository[\s\S]*Notes on the practice/,
  );
  expect(project.note('prompt-plan-refine')).toContain('- No goodbye');
  expect(project.note('prompt-build-T5')).toContain('T1.txt:1');
  expect(project.note('prompt-review-requirements')).toContain('All of it.');

  const shown = (await project.ralph(['pipeline', 'show', '--json'])).json();
  expect(shown).toMatchObject({
    state: 'done',
    url: github.pulls.all[0].url,
    findings: [{ severity: 'P3' }],
  });
  expect(shown.phases.map(({ name }) => name).join(' ')).toMatch(
    /^open research draft analyze refine adopt loop replenish loop replenish review loop .*review scm$/,
  );
  expect((await project.ralph(['pipeline', 'list'])).stdout).toMatch(/pipeline +done +Greet https/);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
  expect((await project.ralph(['report', '-'])).stdout).toMatch(
    /## Review of the branch.*T5 \(\w{7}\) was meant to fix it/s,
  );
});

test.each([
  ...('tool' in (await findSandbox()) ? [['on', {}, 'T1 packages settings built port']] : []),
  ['off', SANDBOX_OFF, 'T1 built'],
])(
  'with the sandbox %s, the PRD reviewer may run the product or not, and lands nothing',
  async (mode, env, seen) => {
    const look = (name) =>
      `echo built > out; echo $(cat T1.txt installed .env out) \${RALPH_PORT:+port} > "$NOTES/${name}"`;
    const { project, env: github } = await onGitHub(
      {
        ...plan('T1'),
        '.ralph.toml': '[defaults]\nsetup = "echo packages > installed"\n',
        '.gitignore': '.env\ninstalled\n',
        '.worktreeinclude': '.env\n',
      },
      {
        'review-requirements': `${look('prd')}; echo x > T1.txt; git add -A; git commit -qm Mine; ${verdict()}`,
        'review-security': `${look('security')}; ${verdict()}`,
      },
    );
    project.write({ '.env': 'settings\n' });
    const result = await project.ralph(OF_PLAN, { env: { ...github, ...env } });
    const branch = await branchOf(project);
    const mayRun = (lens) => project.note(`prompt-review-${lens}`).includes('run the product');

    expect([result.code, project.note('prd'), project.note('security')], result.output).toEqual([
      0,
      seen,
      'T1 built',
    ]);
    expect([mayRun('requirements'), mayRun('security')]).toEqual([mode === 'on', false]);
    expect(project.git('diff', '--name-only', 'HEAD', branch, '--', ':!.ralph')).toBe('T1.txt');
    expect(project.git('show', `${branch}:T1.txt`)).toBe('T1');
  },
);

test('supervised, it shows the plan and waits; an edit to the draft counts; and so does the gate before the push', async () => {
  const project = says(sandbox.project({ 'PRD.md': '# Mine\r\nEvery word.\r\n' }));
  const remote = addRemote(project);
  const first = await project.ralph([
    ...START,
    'PRD.md',
    '--skip-research',
    '--skip-analyze',
    '--approve-push',
  ]);
  expect([first.code, calls(project)]).toEqual([1, ['plan-draft']]);
  expect(first.stdout).toMatch(
    /T2 Make T2 \(after T1\)\n +- It is there\n +\$ test -f T2.txt[\s\S]*ralph approve/,
  );

  const [file] = /\.ralph\/pipelines\/\S+/.exec(first.stdout);
  project.write({ [file]: project.read(file).replace('Make T2', 'Edited') });
  expect((await project.ralph(['approve'])).output).toMatch(/T2 Edited.*has changed since it was shown/s);
  await project.ralph(['approve']);
  expect((await project.ralph(['attach'])).stdout).toContain('has not been pushed');
  const branch = await branchOf(project);
  expect([remote('branch', '--list', branch), project.note('prompt-build-T2')]).toEqual([
    '',
    expect.stringMatching(/# Mine\nEvery word[\s\S]*Edited/),
  ]);

  await project.ralph(['approve']);
  expect(await project.ralph(['attach'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Pushed ${branch} to origin`),
  });
});

test('unfinished work makes a draft; a plain signal then finishes it, and the same pull request is updated', async () => {
  const { github, project, env } = await onGitHub(plan('T1', 'T2'), {
    'build-T2': `[ $n = 2 ] && touch x || ${prints({ question: 'Why?' })}`,
  });
  expect((await project.ralph(OF_PLAN, { env })).code).toBe(1);
  expect(github.pulls.all).toMatchObject([
    { draft: true, body: expect.stringMatching(/## Unfinished\s+- T2.*Why/) },
  ]);

  github.pulls.all[0].body += '\nMy own words';
  await project.ralph(['requeue', 'T2'], { env });
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect(github.pulls.all).toMatchObject([
    { draft: false, body: expect.stringMatching(/\| T2 [\s\S]*My own words$/) },
  ]);
});

test.each([
  ['a P1 that stays', { 'review-security': verdict(P1) }, '1 P1 finding remains', 3],
  ['a reviewer that fails', { 'review-security': 'echo Fine' }, 'security review gave no verdict', 1],
])('%s blocks the push until it is forced', async (_, scripts, cause, builds) => {
  const { github, project, remote, env } = await onGitHub({}, scripts);
  // The plan is not committed, and the tasks that are added to it must not be lost for that.
  project.write({ 'plan.md': '- [ ] One\n' });
  const result = await project.ralph([...START, '--autonomous', '--plan', 'plan.md'], { env });
  expect([result.code, result.stdout, asked(project, 'build').length]).toEqual([
    1,
    expect.stringContaining(cause),
    builds,
  ]);
  expect([(await project.ralph(['scm'], { env })).code, remote('branch')]).toEqual([1, '* main']);

  expect((await project.ralph(['scm', '--force'], { env })).code).toBe(0);
  expect(github.pulls.all).toMatchObject([
    { body: expect.stringContaining(`although ${cause.startsWith('1') ? '' : 'the '}${cause}`) },
  ]);
  expect(project.read('plan.md')).toBe('- [ ] One\n');
});

test("it never pushes over another's commits, and a bad token waits for a good one", async () => {
  const { github, project, remote, env } = await onGitHub(plan('T1'));
  const theirs = remote('commit-tree', '-p', 'main', '-m', 'Theirs', 'main^{tree}');
  remote('branch', 'shared', theirs);
  const bad = { ...env, GITHUB_TOKEN: 'wrong-token-1' };
  const result = await project.ralph([...OF_PLAN, '--branch', 'shared'], { env: bad });
  expect([result.code, result.stdout, remote('rev-parse', 'shared')]).toEqual([
    1,
    expect.stringContaining('never forces'),
    theirs,
  ]);

  remote('branch', '-D', 'shared');
  await project.ralph(['resume'], { env: bad });
  expect((await project.ralph(['attach'])).stdout).toMatch(/401: Bad credentials.*\n.*GITHUB_TOKEN/);
  await project.ralph(['resume'], { env });
  expect([(await project.ralph(['attach'])).code, github.pulls.all.length]).toEqual([0, 1]);
});

test('where drafts are not offered, the title says so', async () => {
  const { github, project, env } = await onGitHub(plan('T1', { id: 'T2', status: 'blocked' }));
  github.rules.drafts = false;
  await project.ralph(OF_PLAN, { env });

  expect(github.pulls.all).toMatchObject([{ draft: false, title: '[Draft] Do T1' }]);
});

test('a pull request for each parent, each on the one before', async () => {
  const { github, project, env } = await onGitHub(plan('A', 'A.1', 'A.2', 'B', 'B.1'));
  await project.ralph([...OF_PLAN, '--branch', 'work', '--pr-per-parent'], { env });

  expect(github.pulls.all).toMatchObject([
    { title: 'Do A', head: 'work-1-A', base: 'main', body: expect.not.stringContaining('B.1') },
    { title: 'Do B', head: 'work-2-B', base: 'work-1-A' },
  ]);
});

test('in an empty repository, bad drafts are repaired; a stop in any phase repeats no finished call', async () => {
  const cyclic = draft(
    drafted('T1', { dependsOn: ['T2'] }),
    drafted('T2', { dependsOn: ['T1'], check: 'true' }),
  );
  const project = says(sandbox.project({}, { commit: false }), {
    'plan-draft': `case $time in 1) echo '{"tasks": [' ;; 2) ${cyclic} ;; *) ${draft(drafted('T1'))} ;; esac`,
    'review-security': `hold; ${verdict()}`,
  });
  const run = project.start([...START, '--autonomous', 'Greet', 'people']);
  await project.noted('holding');
  expect((await project.status()).pipeline.calls).toContainEqual({
    role: 'review',
    provider: 'command',
    model: null,
  });
  await project.ralph(['stop', '--now']);
  expect((await run.done).code).toBe(2);
  expect(project.note('prompt-plan-draft')).toMatch(/refused[\s\S]*form a cycle[\s\S]*T2 cannot fail/);

  project.release();
  await project.ralph(['resume']);
  expect(await project.ralph(['attach'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('no remote'),
  });
  expect(
    ['research', 'plan-draft', 'build', 'review-security'].map((role) => asked(project, role).length),
  ).toEqual([2, 3, 1, 2]);
});

test('oversized answers end in a clear stop, with their artifacts', async () => {
  const project = says(sandbox.project(), {
    plan: draft(...Array.from({ length: 101 }, (_, index) => drafted(`T${index}`))),
  });
  const result = await project.ralph([...START, '--autonomous', '--skip-research', 'Everything']);

  expect([result.code, calls(project).length]).toEqual([1, 3]);
  expect(result.stdout).toMatch(/no valid plan in 3 tries: tasks: Too big/);
  expect(project.read(`${/\.ralph\/pipelines\/\S+\//.exec(result.stdout)[0]}draft.refused.md`)).toContain(
    'T100',
  );
});

test('after a plain run, review and scm work alone, and leave the run as it was', async () => {
  const { github, project, env } = await onGitHub(plan('T1'), { 'review-security': verdict(P1) });
  const run = ['run', '--all', ...CREW, '--verify', 'true'];
  expect([(await project.ralph([...run, '--review'])).code, asked(project, 'build')]).toEqual([1, []]);
  expect((await project.ralph([...run, '--review', '--force', '--branch', 'work'])).code).toBe(0);

  expect(await project.ralph(['review'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('P1: the hole (T1.txt:1)'),
  });
  expect(project.note('prompt-review-security')).toMatch(/changed files:\s+`+\nT1.txt\n/);
  expect((await project.ralph(['scm'], { env })).code).toBe(1);
  expect((await project.ralph(['scm', '--force'], { env })).code).toBe(0);
  expect(github.pulls.all).toMatchObject([
    { head: 'work', base: 'main', body: expect.stringMatching(/\| T1 .*tested[\s\S]*P1: the hole/) },
  ]);
  expect(await project.status()).toMatchObject({ state: 'done', pipeline: null });
});

const GREET = [...START, '--skip-research', '--skip-analyze', 'Greet'];

test('the same command carries on after another run and from another branch, and never publishes merged work', async () => {
  const { github, project, remote, env } = await onGitHub(plan('Other'));
  project.write({ unpushed: '' });
  project.commit('Not pushed');
  await project.ralph(GREET, { env });
  const branch = await branchOf(project);
  await project.ralph(['run', ...CREW, '--verify', 'true']);
  project.git('switch', '--quiet', '--create', 'elsewhere');
  expect((await project.ralph([...GREET, '--autonomous'], { env })).code).toBe(0);
  expect([github.pulls.all[0].base, asked(project, 'plan-draft').length]).toEqual(['main', 1]);
  expect(project.note('prompt-review-security')).toMatch(/changed files:\s+`+\n.*unpushed/);

  const before = calls(project);
  github.pulls.merge(1, { method: 'squash' });
  remote('branch', '-D', branch);
  project.git('switch', '--quiet', branch);
  expect((await project.ralph([...GREET, '--autonomous'], { env })).stdout).toContain('merged already');
  expect([calls(project), github.pulls.all.length, remote('branch')]).toEqual([before, 1, '* main']);
});

test("task commands act on the pipeline's own plan, and deleting its branch starts it over", async () => {
  const project = says(sandbox.project(plan('T2')), { 'build-T2': prints({ question: 'Why?' }) });
  expect((await project.ralph([...GREET, '--base', 'mian'])).code).toBe(3);
  await project.ralph([...GREET, '--autonomous']);
  const branch = await branchOf(project);
  await project.ralph(['stop']);
  await project.ralph(['task', 'skip', 'T2']);
  await project.ralph(['task', 'add', 'More']);
  expect((await project.ralph([...GREET, '--autonomous'])).code).toBe(0);
  expect([project.landed(branch), project.git('status', '--short')]).toEqual([['T1', 'T3'], '']);

  project.git('branch', '-D', branch);
  expect((await project.ralph(GREET)).stdout).toContain('The plan waits for you');
  expect(asked(project, 'plan-draft')).toHaveLength(2);
});
