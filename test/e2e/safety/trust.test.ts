import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findSandbox } from '../../../workspace/sandbox/tools.ts';
import { plan, runAll, sharedSandbox } from '../../support/e2e.ts';
import { inTerminal, terminalTest } from '../../support/terminal.js';

const sandbox = sharedSandbox();

const sandboxTest = test.skipIf('unavailable' in (await findSandbox()));

const SETTINGS = `[providers.claude]
command = "./tool.sh"
[providers.openai]
base_url = "http://127.0.0.1:1/v1"
model = "m"
[hooks]
before_iteration = 'echo ran > "$NOTES/hook"'
`;
const FILES = {
  ...plan('T1', 'T2'),
  '.ralph.toml': SETTINGS,
  'tool.sh': '#!/bin/sh\necho ran > "$NOTES/tool"; echo 1.0.0\n',
};

test("no command acts on a clone's settings until the user trusts them, or after they change", async () => {
  const project = sandbox.project(FILES, { trusts: false });
  for (const args of [runAll(), ['agent', 'Go'], ['pipeline', 'start', '--issue', '1']]) {
    const { code, stderr } = await project.ralph(args);
    expect([code, stderr]).toEqual([3, expect.stringMatching(/command = "\.\/tool\.sh".*`ralph trust`/s)]);
  }
  const validated = await project.ralph(['validate']);
  expect([validated.code, validated.stdout]).toEqual([0, expect.stringContaining('`ralph trust`')]);
  const { findings } = (await project.ralph(['doctor', '--json'])).json();
  expect(findings.filter(({ level }) => level === 'problem')).toMatchObject([{ subject: 'trust' }]);
  expect([project.note('tool'), project.note('hook')]).toEqual(['', '']);

  expect((await project.ralph(['trust', '--json'])).json().accepted).toHaveLength(3);
  const run = await project.ralph([...runAll(), '--fallback', 'openai']);
  expect([run.code, project.note('hook')], run.output).toEqual([0, 'ran']);
  expect(run.stdout).toContain('Endpoint  openai uses http://127.0.0.1:1/v1 (base_url)');

  // A run of this version is no evidence of consent, although its spec has these very values.
  await project.ralph([...runAll(), '--fallback', 'openai'], { env: { RALPH_STOP_HOOK: 'true' } });
  project.write({ '.ralph.toml': `${SETTINGS}stop = "true"\n` });
  const changed = await project.ralph(runAll());
  expect([changed.code, changed.stderr.match(/^ {2}.*/gm)]).toEqual([
    3,
    ['  .ralph.toml: hooks.stop = "true"'],
  ]);
});

test("`ralph init` does not trust what it imports from the repository's files", async () => {
  const files = { '.vscode/settings.json': { 'ralphCodex.hooks': { onStop: 'true' } } };
  const project = sandbox.project(files, { trusts: false });

  expect((await project.ralph(['init'])).stdout).toContain(
    '`ralph trust`:\n  .ralph.toml: hooks.stop = "true"',
  );
  expect((await project.ralph(runAll())).code).toBe(3);
});

sandboxTest(
  '`evidence verify --rerun` stays in the sandbox until the setting that turns it off is trusted',
  async () => {
    const project = sandbox.project(plan('T1'), { trusts: false });
    const check = 'test -e T1.txt && { ! test -e "$NOTES/rerun" || touch "$HOME/escaped" || true; }';
    expect((await project.ralph(runAll('work', check))).code).toBe(0);
    project.write({ '.ralph.toml': 'sandbox.mode = "off"' });
    project.release('rerun');
    const escapes = async () => {
      const rerun = await project.ralph(['evidence', 'verify', '--rerun']);
      expect(rerun.code, rerun.output).toBe(0);
      return existsSync(join(sandbox.env.HOME, 'escaped'));
    };

    expect(await escapes()).toBe(false);
    project.trust();
    expect(await escapes()).toBe(true);
  },
);

terminalTest('on a terminal ralph asks, and goes on only after a yes', async () => {
  const project = sandbox.project(FILES, { trusts: false });
  project.write({ '.env': 'API_TOKEN=http://127.0.0.1:1/v1\n' });
  const args = [...runAll(), '--dry-run'];
  const question = /127\.0\.0\.1:1\/v1.*hooks\.before_iteration = .*\[y\/N\]$/s;

  const declining = inTerminal(sandbox, project, args);
  await declining(question, 'C-c');
  await declining(/were not accepted.*status 3$/s);
  const accepting = inTerminal(sandbox, project, args);
  await accepting(question, 'y', 'Enter');
  await accepting(/Would run.*status 0$/s);
  expect((await project.ralph(args)).code).toBe(0);
});
