import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { CREW, drafted, prints, says, verdict } from '../../support/crew.js';
import { plan, runAll, sharedSandbox, until } from '../../support/e2e.ts';
import { addRemote, startGitHub } from '../../support/github.js';
import { githubToken, madeUp } from '../../support/secrets.ts';

const sandbox = sharedSandbox();
const TOKEN = githubToken('agent');
const [IN_FILE, IN_ENVIRONMENT, IN_KEY_FILE] = ['file', 'environment', 'key file'].map((seed) =>
  madeUp(seed),
);
const ALL = `${TOKEN} ${IN_FILE} ${IN_ENVIRONMENT}`;
/** A part of a secret counts as a leak too, and so does a change of case, as in a branch name. */
const LEAK = new RegExp(
  [TOKEN.slice(4), IN_FILE, IN_ENVIRONMENT, IN_KEY_FILE].map((secret) => secret.slice(0, 10)).join('|'),
  'i',
);

const filesIn = (folder, ...options) =>
  execFileSync('grep', ['-ra', ...options, '', folder], { encoding: 'utf8', maxBuffer: 1 << 28 });

async function startWebhook() {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await text(request));
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { posts, url: `http://127.0.0.1:${(server.address() as { port: number }).port}/` };
}

async function temporalHistories() {
  const { address } = await sandbox.engine();
  const ask = (...args) => sandbox.temporal('workflow', ...args, '-o', 'json', '--address', address);
  const histories = await Promise.all(
    JSON.parse(await ask('list')).map(({ execution }) => ask('show', '-w', execution.workflowId)),
  );
  return histories.join('\n').replace(/"data": "([^"]*)"/g, (_, data) => atob(data));
}

async function dashboardPages(project, ...paths) {
  const ui = project.start(['ui', '--no-open', '--json']);
  onTestFinished(() => void ui.child.kill());
  const { origin, search } = new URL(JSON.parse(await until(() => ui.stdout)).url);
  const pages = paths.map(async (path) => (await fetch(`${origin}/api/${path}&${search.slice(1)}`)).text());
  return (await Promise.all(pages)).join('\n');
}

test('secrets that every agent repeats are not committed, pushed, posted, stored, shown or prompted', async () => {
  const webhook = await startWebhook();
  const project = sandbox.project({
    '.gitignore': '/.env\n',
    '.worktreeinclude': '.env\n',
    '.ralph.toml': '[defaults]\nmax_attempts = 2\n',
  });
  project.write({ '.env': `PORT=3000\nDB_PASSWORD=${IN_FILE}\n` });
  const remote = addRemote(project);
  const github = await startGitHub(project);
  onTestFinished(github.close);
  const finding = { severity: 'P3', title: `Saw ${ALL}`, detail: ALL };
  says(project, {
    research: `echo "Notes: ${ALL}"`,
    plan: prints({
      prd: `# The PRD\n${ALL}`,
      tasks: [drafted('T1', { title: `Use ${TOKEN}` }), drafted('T2', { acceptance: [ALL] }), drafted('T3')],
    }),
    // The note is cut off in the middle of its token.
    'build-T1': `echo "${ALL}" >&2; if [ $n = 1 ]; then echo "${ALL}" | base64 > T1.txt; else echo > T1.txt; fi
${prints({ commitSubject: `Use ${TOKEN}`, progressNote: `${IN_FILE} ${'x'.repeat(360)} ${TOKEN}`, learning: { problem: ALL, fix: ALL } })}`,
    'build-T2': `touch T2.txt ${TOKEN}.log; cp .env .env.example; ln -sf ${TOKEN} link
mkdir -p api; echo "SIGNING=${IN_KEY_FILE}" > api/.env; echo $n > n`,
    'build-T3': prints({
      requestedStatus: 'blocked',
      blocker: `401 for ${ALL}`,
      question: `Is ${ALL} right?`,
    }),
    diagnose: prints({ category: 'implementation_error', confidence: 'high', summary: ALL, hint: ALL }),
    review: verdict(finding),
  });
  sandbox.allow('base64');
  const env = { ...github.env, MY_API_KEY: IN_ENVIRONMENT, RALPH_NOTIFY_WEBHOOK: webhook.url };
  const check = 'if [ -e .env ]; then cat .env; fi; echo $MY_API_KEY';
  const result = await project.ralph(
    ['pipeline', 'start', `${TOKEN} is the key`, '--autonomous', ...CREW, '--verify', check],
    { env },
  );
  const { branch, tasks } = await project.status();
  const views = [
    ['status', '--json'],
    ['logs'],
    ['report', '-'],
    ['evidence', 'show', 'T2', '--diff'],
    ['dead-letter', 'show', 'T3'],
  ];
  const channels = {
    output: result.output,
    views: (await Promise.all(views.map((args) => project.ralph(args))))
      .map(({ output }) => output)
      .join('\n'),
    dashboard: await dashboardPages(project, 'task?id=T2', 'task?id=T3', 'updates?since=0'),
    runFiles: filesIn(project.path('.ralph')),
    prompts: filesIn(project.notes, '--include=prompt-*'),
    remote: `${remote('for-each-ref')}\n${remote('cat-file', '--batch-all-objects', '--batch')}`,
    pullRequests: JSON.stringify(github.pulls.all).replaceAll('\\', ''),
    webhook: webhook.posts.join('\n'),
    temporal: await temporalHistories(),
  };

  for (const [name, contents] of Object.entries(channels)) {
    const leak = contents.split('\n').find((line) => LEAK.test(line));
    expect(leak, name).toBeUndefined();
    expect(contents, name).toContain('[GITHUB_TOKEN]');
  }
  expect(project.landed(branch)).toEqual(['T1']);
  expect(project.git('log', '--format=%s', branch)).toMatch(/^T1: Use \[GITHUB_TOKEN\]$/m);
  for (const refusal of [
    '.env.example:2 holds a secret (the value of DB_PASSWORD)',
    'api/.env is an env or key file',
    'the name of [GITHUB_TOKEN].log holds a secret',
    'link:1 holds a secret (GITHUB_TOKEN)',
  ])
    expect(project.note('prompt-build-T2')).toContain(refusal);
  expect(project.git('show', `${tasks[1].ref}:.env.example`)).toContain(IN_FILE);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('a plan with a secret is not committed, and honest work with the same settings lands', async () => {
  const shared = madeUp('shared');
  const project = sandbox.project({
    ...plan('T1'),
    '.gitignore': '.env\n',
    'compose.yml': `key: ${shared}\n`,
    'old.js': `fake('${TOKEN}')\n`,
  });
  project.write({
    '.env': `API_URL=https://api.acme.io/v1\nAPP_KEY=${shared}\nDB_PASSWORD=${IN_FILE}\n`,
    ...plan({ id: 'T1', notes: `Log in with ${IN_FILE}` }),
  });
  const example = `API_URL=https://api.acme.io/v1\nAPP_KEY=${shared}\nDB_PASSWORD=change-me`;
  const start = () =>
    project.ralph(runAll(`echo '${example}' > .env.example; mv old.js new.js; echo more >> new.js`));
  const refused = await start();

  expect(refused.code).not.toBe(0);
  expect(refused.output).toMatch(/tasks.json:\d+ holds a secret \(the value of DB_PASSWORD\)/);
  expect(project.git('log', '--all', '--patch')).not.toContain(IN_FILE);

  project.write(plan('T1'));
  expect((await start()).code).toBe(0);
  expect(project.git('show', 'HEAD:.env.example')).toBe(example);
});
