// `ralph agent` in the user's own folder loses nothing, leaks nothing, and runs nothing unseen.
import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DONE, KEY, run, withModel, write } from '../../support/agent.ts';
import { sharedSandbox, until } from '../../support/e2e.ts';
import { together } from '../../support/model.ts';
import { inTerminal, terminalTest } from '../../support/terminal.js';

const sandbox = sharedSandbox();
const SECRET = 'q7Zr4Lm9Xw2Pv8Ks5Tn3Bd6';

test('outside a repository, a request keeps secrets and can be undone, also after its session is deleted', async () => {
  const { project, agent, requests } = await withModel(sandbox, [
    together(['read_file', { path: '.env' }], run('cat .env; rm notes')),
    together(['edit_file', { path: '.env', old_string: '3000', new_string: '4000' }], write('new')),
    DONE,
    write('later'),
    DONE,
  ]);
  rmSync(project.path('.git'), { recursive: true });
  const env = `PORT=3000\nAPI_SECRET=${SECRET}\n`;
  project.write({ '.env': env, notes: 'mine' });
  const { stdout } = await agent(`Is ${SECRET} right?`, '--no-confirm', '--verbose');
  const [, name] =
    /Changed 3 files:\n.* .env .*\n.* new .*\n.* notes .*\nUndo it with `ralph checkpoint revert (\S+)`/.exec(
      stdout,
    );
  const [{ id, log }] = (await project.ralph(['sessions', 'list', '--json'])).json().sessions;
  expect([stdout, ...requests, readFileSync(log, 'utf8')].join()).not.toContain(SECRET);

  project.write({ new: 'edited since' });
  expect(await project.ralph(['checkpoint', 'revert', name])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /restored +.env\nrestored +notes\nCould not restore new: .*incomplete.*--force/s,
    ),
  });
  expect(['.env', 'notes', 'new'].map((file) => project.read(file))).toEqual([env, 'mine', 'edited since']);

  await project.ralph(['checkpoint', 'create', 'mine', '--session']);
  await agent('More', '--resume');
  await until(async () =>
    (await project.ralph(['sessions', 'clean', '--older-than', '0', '--json'])).json().removed.includes(id),
  );
  expect((await project.ralph(['checkpoint', 'list', '--json'])).json().checkpoints).toMatchObject([
    { name: 'mine' },
  ]);
  expect((await project.ralph(['checkpoint', 'revert', 'mine', '--json'])).json().removed).toEqual(['later']);
});

test('a commit can be reverted to with no plan', async () => {
  const project = sandbox.project({ a: 'one' });
  await project.ralph(['checkpoint', 'create', 'first']);
  project.write({ a: 'two' });
  project.commit('Change a');

  expect([(await project.ralph(['checkpoint', 'revert', 'first'])).code, project.read('a')]).toEqual([
    0,
    'one',
  ]);
});

test('a request that is still running takes its permissions from the command that resumes it', async () => {
  const hold = 'touch held; echo ran > $NOTES/holding; until [ -e $NOTES/go ]; do sleep 0.05; done';
  const { project, start } = await withModel(sandbox, [run(hold), run('touch unasked'), 'So.']);
  const running = start(['agent', 'Go', '--no-confirm']);
  await project.noted('holding');
  running.child.kill('SIGKILL');
  const resumed = start(['agent', '--resume']);
  await until(() => resumed.stdout.includes('--no-confirm, which is not inherited'));
  project.release();

  expect([(await resumed.done).stdout, project.has('unasked')]).toEqual([
    expect.stringMatching(/created +held\nUndo it/),
    false,
  ]);
});

terminalTest('what is typed ahead answers nothing, and /undo undoes a request', async () => {
  const { project, requests } = await withModel(sandbox, [
    () => project.noted('typed').then(() => run('touch first')),
    run('touch second # \x1b[2K\rls'),
    'So.',
  ]);
  const type = inTerminal(sandbox, project, ['agent'], KEY);

  await type(/>>$/, 'Go', 'Enter');
  await until(() => requests.length > 0);
  await type(/./, 'y', 'Enter', 'y');
  project.release('typed');
  await type(/Ignored what you typed.*touch first\n[^\n]*\nRun it\? \[y\/a\/N\]$/s, 'Enter');
  await type(/touch second # \\u\{1b\}\[2K\\u\{d\}ls\n.*\nRun it\? \[y\/a\/N\]$/, 'y', 'Enter');
  await type(/created +second\nUndo it.*>>$/s, '/undo', 'Enter');
  await type(/removed +second.*>>$/s, 'exit', 'Enter');

  expect([project.has('first'), project.has('second')]).toEqual([false, false]);
});
