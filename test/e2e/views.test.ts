// The dashboard's server, the report, the MCP server and completion. The pages themselves are in test/views.
import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openDashboard } from '../support/browser.js';
import { CREW, draft, drafted, says } from '../support/crew.js';
import { CHECK, PRELUDE, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { connectMcp } from '../support/mcp.js';
import { RALPH, which } from '../support/sandbox.js';

const sandbox = sharedSandbox();
symlinkSync(RALPH, join(sandbox.bin, 'ralph'));

const statusOf = (url, headers = {}) =>
  new Promise((resolve) => get(url, { headers }, (response) => resolve(response.resume().statusCode)));

test("the server answers only its own page, and serves only the runs' files, a page at a time", async () => {
  const project = sandbox.project({ ...plan('T1'), secret: 'mine' });
  await project.ralph(runAll(`node -e 'for (let n = 0; n < 90000; n++) console.log("é", n)'; work`));
  const { url, close } = await openDashboard(project);
  onTestFinished(close);
  const { origin, search, hostname } = new URL(url);
  const file = async (name, more = '') =>
    (await fetch(`${origin}/api/file${search}&name=${encodeURIComponent(name)}${more}`)).json();

  expect([hostname, await statusOf(url), await statusOf(url, { origin })]).toEqual(['127.0.0.1', 200, 200]);
  const refused = [
    statusOf(origin),
    statusOf(`${origin}/api/updates?token=wrong`),
    statusOf(url, { host: 'other.example' }),
    statusOf(url, { origin: 'null' }),
  ];
  expect(await Promise.all(refused)).toEqual([403, 403, 403, 403]);

  const [run] = readdirSync(project.path('.ralph/history'));
  symlinkSync(project.path('secret'), project.path(`.ralph/history/${run}/link`));
  for (const name of ['../../secret', '../tasks.json', `${run}/link`, project.path('secret'), run])
    expect((await file(name)).message).toMatch(/^There is no file/);

  const transcript = `${run}/001-T1-attempt-1/transcript.log`;
  let [backwards, forwards] = ['', ''];
  for (let page = { from: undefined }; page.from !== 0; backwards = page.text + backwards)
    page = await file(transcript, page.from ? `&before=${page.from}` : '');
  for (let page = { to: 0, size: 1 }; page.to < page.size; forwards += page.text)
    page = await file(transcript, `&from=${page.to}`);
  expect([backwards, forwards].map((text) => text === project.read(`.ralph/history/${transcript}`))).toEqual([
    true,
    true,
  ]);
  const found = await file(transcript, `&find=${encodeURIComponent('É 8999')}`);
  expect(found.text.trim().split('\n')).toEqual([
    'é 8999',
    ...Array.from({ length: 10 }, (_, n) => `é 8999${n}`),
  ]);

  // A log that is still being written has not been masked yet.
  const token = `ghp_${'aB3dE6gH9'.repeat(4)}`;
  project.write({ [`.ralph/history/${run}/open.log`]: `using ${token}\n` });
  const lookFor = async (text) => (await file(`${run}/open.log`, `&find=${text}`)).text;
  expect([await lookFor(token.slice(0, 12)), (await lookFor('using')).includes(token)]).toEqual(['', false]);
});

test('a browser is opened with an address that works once, and has no token', async () => {
  for (const name of ['xdg-open', 'open'])
    writeFileSync(join(sandbox.bin, name), '#!/bin/sh\necho "$1" > $NOTES/opened\n', { mode: 0o755 });
  const project = sandbox.project(plan('T1'));
  const server = project.start(['ui']);
  onTestFinished(() => void server.child.kill());
  const opened = await project.noted('opened');

  expect([opened.includes('token'), (await fetch(opened)).status, await statusOf(opened)]).toEqual([
    false,
    200,
    403,
  ]);
});

test('the report is one file, in which markup stays text', async () => {
  const project = sandbox.project(
    plan({ id: 'T1', title: '<script>x</script> ![a](http://a.example)' }, 'T2'),
  );
  await project.ralph([...runAll('[ $id = T2 ] || work'), '--max-attempts', '1']);
  await project.ralph(['stop']);
  const { path } = (await project.ralph(['report', '--json'])).json();
  await project.ralph(['report', 'morning.html']);

  expect(project.read(path.replace(project.dir, ''))).toMatch(
    /1 of 2 tasks done[\s\S]*Needs you[\s\S]*T2[\s\S]*### T1[\s\S]*1 file, \+\d/,
  );
  const { runId } = await project.status();
  expect((await project.ralph(['report', '-', '--run', runId])).stdout).toContain('1 of 2 tasks done');
  expect((await project.ralph(['report', '-', '--run', 'none'])).code).toBe(3);
  expect(project.read('morning.html')).toContain('&lt;script&gt;x');
  expect(project.read('morning.html')).toContain('<code>ralph dead-letter show T2</code>');
  expect(project.read('morning.html')).not.toMatch(/<script|<img|<link|url\(/);
  expect(project.git('status', '--short')).toBe('?? morning.html');
});

test('a chat agent creates a plan, does a task that was set aside, and has it redone', async () => {
  const settings = `[defaults]\nmax_attempts = 1\ndiagnose = false\n[providers.command]\ncommand = ${JSON.stringify(CREW[1])}\n`;
  const project = says(sandbox.project({ '.ralph.toml': settings }), {
    plan: draft(drafted('T1', { check: 'cat T1.txt' })),
    build: 'grep -q Louder "$NOTES/prompt-$name" && echo LOUD > T1.txt || { touch wrong; echo All good.; }',
  });
  const { call, reaches } = await connectMcp(project);
  const progress = [];
  const onprogress = ({ message }) => progress.push(message);

  expect(await call('create_plan', { objective: 'Greet', quick: true }, { onprogress })).toContain(
    'T1 Make T1',
  );
  expect(progress).not.toEqual([]);
  await call('start_run', { provider: 'command', plan: '.ralph/tasks.json' });
  await reaches('needs_you');
  expect((await project.ralph(['dead-letter', 'show', 'T1'])).stdout).toMatch(
    /Output +\$ cat T1.txt\n.*No such file.*\nAgent +All good\.[\s\S]*\nNext: ralph requeue T1 --hint/,
  );

  const [, folder] = /is in (.*)/.exec(await call('open_task', { taskId: 'T1' }));
  expect(await call('hand_in', { taskId: 'T1' })).toMatch(/No such file[\s\S]*T1 is not done/);
  writeFileSync(join(folder, 'T1.txt'), 'quiet\n');
  expect(await call('hand_in', { taskId: 'T1' })).toContain('T1 is done.');
  expect(await call('redo', { taskId: 'T1', hint: 'Louder' })).toBe('T1 will be built again.');
  await until(() => project.read('T1.txt') === 'LOUD\n');
  await reaches('done');
  expect(JSON.parse(await call('stats')).plan).toBe('.ralph/tasks.json');
  expect(await call('reject_draft', { hint: 'No' })).toContain('No drafted plan waits');
});

test("a chat agent starts a run, reads it, adds a task and requeues, through the SDK's client", async () => {
  const script = `${PRELUDE}[ $id != T1 ] || grep -q 'Try harder' $NOTES/prompt-$id-$n && work`;
  const project = sandbox.project({
    ...plan('T1'),
    '.ralph.toml': `[defaults]\nverify = ${JSON.stringify(CHECK)}\nmax_attempts = 1\n[providers.command]\ncommand = ${JSON.stringify(script)}\n`,
  });
  const { client, call, reaches } = await connectMcp(project);

  expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain('approve');
  expect(await call('start_run')).toBe('The run of .ralph/tasks.json has started.');
  await reaches('needs_you');
  expect(JSON.parse(await call('dead_letters'))).toMatchObject([
    { taskId: 'T1', cause: expect.stringContaining('changed nothing') },
  ]);
  expect(await client.callTool({ name: 'requeue', arguments: { taskId: 'T9' } })).toMatchObject({
    isError: true,
  });
  expect(await call('add_task', { title: 'More', dependsOn: ['T1'] })).toBe('Added T2 to .ralph/tasks.json.');
  await call('requeue', { taskId: 'T1', hint: 'Try harder' });
  await reaches('done');
  expect([project.landed(), JSON.parse(await call('show_task', { taskId: 'T2' })).status]).toEqual([
    ['T1', 'T2'],
    'done',
  ]);

  // It stays with the plan of the last run, also once that is finished.
  project.write({ 'docs/plan.md': '- [ ] One\n' });
  await project.ralph(['run', 'docs/plan.md', '--all']);
  expect([await call('add_task', { title: 'Two' }), await call('start_run')]).toEqual([
    expect.stringMatching(/^Added .* to docs\/plan.md/),
    'The run of docs/plan.md has started.',
  ]);
  await reaches('done');
  expect(project.read('docs/plan.md')).toBe('- [x] One\n- [x] Two\n');
});

test("ui --plan shows that plan and acts on it, though the last run was another's", async () => {
  const project = sandbox.project({ ...plan('T1'), 'docs/plan.md': '- [ ] One\n' });
  await project.ralph(runAll());
  const server = project.start(['ui', '--json', '--no-open', '--plan', 'docs/plan.md']);
  onTestFinished(() => void server.child.kill());
  await until(() => server.stdout.includes('\n'));
  const { origin, search } = new URL(JSON.parse(server.stdout).url);

  await fetch(`${origin}/api/add_task${search}`, { method: 'POST', body: '{"title": "Two"}' });
  const { status } = (await (await fetch(`${origin}/api/updates${search}`)).json()).standing;
  expect([status.state, ...status.tasks.map(({ title }) => title)]).toEqual(['idle', 'One', 'Two']);
});

const COMPLETING = {
  bash: `source <(ralph completion bash); COMP_WORDS=(ralph "$@"); COMP_CWORD=$#; _ralph; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: 'compdef() { :; }; compadd() { print -l -- $found; }; source <(ralph completion zsh); words=(ralph "$@"); CURRENT=$#words; _ralph',
  fish: 'ralph completion fish | source; complete -C "ralph $argv"',
};

test.each(Object.keys(COMPLETING).filter((shell) => process.env.CI || which(shell)))(
  '%s completes commands, options, their values and task ids',
  (shell) => {
    const project = sandbox.project(plan('T1', 'T2'));
    const complete = (...words) =>
      execFileSync(which(shell), ['-c', COMPLETING[shell], shell === 'fish' ? '--' : shell, ...words], {
        cwd: project.dir,
        env: sandbox.env,
        encoding: 'utf8',
      })
        .trim()
        .split('\n');

    expect([
      complete('req'),
      complete('run', '--max-a'),
      complete('run', '--provider', 'gem'),
      complete('task', 'skip', ''),
    ]).toEqual([['requeue'], ['--max-attempts'], ['gemini'], ['T1', 'T2']]);
  },
);
