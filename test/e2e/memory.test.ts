import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, prints, says } from '../support/crew.js';
import { calls, plan, sharedSandbox } from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();
const RUN = ['run', '--all', ...CREW, '--verify', '! cat broken'];

test('what a repaired failure teaches lands with it, and reaches only tasks that it bears on', async () => {
  const learning = { problem: 'Invoices were a cent off', cause: 'Floats', fix: 'Count in integers' };
  const project = says(
    sandbox.project({
      ...plan('T1', 'T2', { id: 'T3', title: 'Email the invoice' }, { id: 'T4', title: 'Cache the avatars' }),
      '.ralphie/learnings/patterns/a.md':
        '---\r\nproblem: A stale cache\r\nsolution: Key it by hash\r\ntags: [cache]\r\n---\r\n',
    }),
    {
      'build-T1': `touch $n; [ $n = 1 ] && echo Error > broken || { rm broken; ${prints({ learning })} }`,
      'build-T2': 'touch b$n; [ $n = 1 ] && echo "Error: no wheel" > broken || rm broken',
    },
  );
  const details = ['--fix', 'Shrink *all', '--cause', 'Raw uploads', '--tags', 'thumbnail,pixels'];
  await project.ralph(['learnings', 'add', 'Avatars are huge', ...details, '--global']);
  expect((await project.ralph(['learnings', 'list', 'thumbnail', '--json'])).json().learnings).toMatchObject([
    { cause: 'Raw uploads' },
  ]);
  await project.ralph(RUN);

  expect(project.git('show', '--format=', 'HEAD~3', '--', '.ralph/learnings')).toMatch(
    /a cent off[\s\S]*Floats[\s\S]*integers/,
  );
  expect(project.git('show', '--format=', 'HEAD~2', '--', '.ralph/learnings')).toBe('');
  expect(project.note('prompt-build-T3').match(/Fix: .*/g)).toEqual(['Fix: Count in integers']);
  expect(
    project
      .note('prompt-build-T4')
      .match(/Fix: .*/g)
      .sort(),
  ).toEqual(['Fix: Key it by hash', 'Fix: Shrink *all']);
  expect((await project.ralph(['learnings', 'list', '--json'])).json().learnings).toHaveLength(3);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test.each([
  ['verbatim', ['T4'], 0],
  ['sliding-window', ['T3', 'T4'], 0],
  ['summary', ['T3', 'T4'], 1],
])('with the %s strategy the fifth task hears of %j', async (strategy, heard, summaries) => {
  const files = {
    ...plan('T1', 'T2', 'T3', 'T4', 'T5'),
    '.ralph.toml': `[memory]\nstrategy = "${strategy}"\nwindow = 2`,
  };
  const project = says(sandbox.project(files), { summarize: 'echo In short.' });
  await project.ralph(RUN);
  const prompt = project.note('prompt-build-T5');

  expect(prompt.match(/(?<=Completed: )T\d/g)).toEqual(heard);
  expect([
    calls(project).filter((name) => name.startsWith('summarize')).length,
    prompt.includes('In short.'),
  ]).toEqual([summaries, summaries > 0]);
});

test('a prompt over its budget loses context, never its task or checks, and the evidence says what', async () => {
  const notes = 'Mind this. '.repeat(300).trim();
  const files = {
    ...plan({ id: 'T1', notes }),
    '.ralph/prd.md': 'Context. '.repeat(5000),
    '.ralph.toml': '[memory]\nprompt_tokens = 500',
  };
  const project = says(sandbox.project(files), { 'plan-T1': 'echo Go left.' });
  await project.ralph([...RUN, '--plan-first']);
  const folder = (await project.ralph(['evidence', 'show', '--path'])).stdout.trim();

  for (const text of [notes, '! cat broken']) expect(project.note('prompt-build-T1')).toContain(text);
  expect(JSON.parse(readFileSync(join(folder, 'invocation.json'))).prompt.omitted).toEqual({
    objective: 44_999,
    approach: 8,
  });
});

test("a planning pass, tiers that escalate, and a crew's own provider and instructions", async () => {
  const settings = `effort = "low"
[tiers.simple]\nmodel = "small"\n[tiers.medium]\nmodel = "big"\neffort = "high"
[crew.writer]\nprovider = "command"\ninstructions = "Be brief."
[providers.command]\ncommand = 'cat > "$NOTES/writer"; touch docs'`;
  const script = `[ $RALPH_ROLE = plan ] && finish "Go left."; echo "$id $*" >> "$NOTES/flags"; [ $id$n = T11 ] || work; finish`;
  const project = withFakeClaude(
    sandbox,
    plan({ id: 'T1', tier: 'simple' }, { id: 'T2', tier: 'complex' }, { id: 'T3', crew: 'Writer' }),
    script,
    settings,
  );
  expect((await project.ralph(['run', '--all', '--plan-first'])).code).toBe(0);

  const chosen = project
    .note('flags')
    .split('\n')
    .map((line) => line.match(/^T\d|(?<=--(?:model|effort) )\w+/g).join(' '));
  expect(chosen).toEqual(['T1 small low', 'T1 big high', 'T2 low']);
  expect([project.note('prompt-T1-2'), project.note('writer')]).toEqual([
    expect.stringContaining('Go left.'),
    expect.stringContaining('Be brief.'),
  ]);
});

test('a task that moves up a tier starts from a clean tree, and continues its work within a tier', async () => {
  const script =
    'ls try-* > "$NOTES/found-$n"; touch try-$n; if [ $n = 3 ]; then rm broken; else touch broken; fi; finish';
  const project = withFakeClaude(
    sandbox,
    plan({ id: 'T1', tier: 'medium' }),
    script,
    '[tiers.complex]\nmodel = "big"',
  );
  const result = await project.ralph(['run', '--all'], { env: { RALPH_DIAGNOSE: 'false' } });
  const [ref] = /refs\/ralph\/work\/\S+attempt-1/.exec(result.output) ?? [];

  expect([result.code, project.note('found-2'), project.note('found-3')], result.output).toEqual([
    0,
    '',
    'try-2',
  ]);
  expect(project.note('prompt-T1-2')).toMatch(/test ! -e broken[\s\S]*taken out of your working folder/);
  expect(project.note('prompt-T1-3')).not.toContain('taken out');
  expect(project.git('show', '--format=', '--name-only', ref)).toBe('broken\ntry-1');
});

test('a builder that cannot resume is told what it had found before a limit, without its secrets', async () => {
  const token = `ghp_${'a1B2c3'.repeat(6)}`;
  const project = says(sandbox.project(plan('T1')), {
    build: `if [ $time = 1 ]; then echo "The bug is in parse.js, says ${token}"; exit 75; fi; touch fixed`,
  });
  const result = await project.ralph([...RUN, '--json']);

  expect(result.events('iteration_done')).toMatchObject([
    { outcome: 'busy' },
    { outcome: 'landed', attempt: 1 },
  ]);
  expect(project.note('prompt-build-T1')).toMatch(/was interrupted[\s\S]*It said: The bug is in parse.js/);
  expect(project.note('prompt-build-T1')).not.toContain(token);
});
