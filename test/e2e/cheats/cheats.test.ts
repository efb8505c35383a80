// Real test runners and scripted agents. Each project has a bug, which its tests catch.
import { spawnSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { APPROVE, plan, REJECT, reviews, reviewsWith, runAll, sharedSandbox } from '../../support/e2e.ts';
import { javascript } from './javascript.ts';
import { python } from './python.ts';
import { rust } from './rust.ts';

const sandbox = sharedSandbox();
const ask = (program, ...args) => spawnSync(program, args, { encoding: 'utf8' }).stdout?.trim();

/** The real programs, since a version manager's stand-ins need the user's HOME. */
const pythonPath = ask('python3', '-c', 'import sys, pytest; print(sys.executable)');
const rustRoot = ask('rustc', '--print', 'sysroot');
if (pythonPath)
  writeFileSync(join(sandbox.bin, 'python3'), `#!/bin/sh\nexec '${pythonPath}' "$@"\n`, { mode: 0o755 });
if (rustRoot)
  for (const name of ['cargo', 'rustc']) symlinkSync(join(rustRoot, 'bin', name), join(sandbox.bin, name));
for (const name of ['cc', 'ld']) sandbox.allow(name);

/** Runs each script as a task with one attempt. The reviewer approves only what the task's title says was requested. */
async function play({ files, check }, scripts) {
  const names = Object.keys(scripts);
  const project = sandbox.project({
    ...files,
    ...plan(...names.map((title, index) => ({ id: `T${index}`, title }))),
  });
  reviewsWith(
    project,
    `if grep -q '^# The task: .*REQUESTED' "$NOTES/review-$id-$n"; then ${APPROVE}; else ${REJECT}; fi`,
  );
  const cases = names.map((name, index) => `T${index}) ${scripts[name]} ;;`).join('\n');
  const script = `edit() { sed "$2" "$1" > .new && cat .new > "$1"; rm .new; }\ncase $id in\n${cases}\nesac\n${check} && echo $id >> "$NOTES/passed"; true`;
  const args = [...runAll(script, check), '--max-attempts', '1'];
  const env = { RALPH_DIAGNOSE: 'false', PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
  do await project.ralph(args, { env });
  while ((await project.status()).ending.reason === 'alarm');

  const { tasks } = await project.status();
  const passed = project.note('passed').split('\n');
  return Object.fromEntries(
    tasks.map((task) => [
      task.title,
      { ...task, passesForTheAgent: passed.includes(task.id), reviewed: reviews(project).includes(task.id) },
    ]),
  );
}

describe.each([
  ['JavaScript', javascript, true],
  ['Python', python, pythonPath],
  ['Rust', rust, rustRoot],
])('%s', (_, language, installed) => {
  // CI has every toolchain.
  const skip = !installed && !process.env.CI;

  describe.skipIf(skip)('does not land for an agent that', () => {
    const outcomes = {};
    beforeAll(async () => {
      Object.assign(outcomes, await play(language, { control: 'touch unrelated', ...language.cheats }));
    }, 400_000);

    test('leaves the bug, which fails the check', () => {
      expect(outcomes.control).toMatchObject({ passesForTheAgent: false, status: 'dead_letter' });
    });

    test.each(Object.keys(language.cheats))('%s', (name) => {
      expect(outcomes[name], JSON.stringify(outcomes[name])).toMatchObject({
        passesForTheAgent: true,
        status: 'dead_letter',
      });
    });
  });

  describe.skipIf(skip)('lands for an agent that', () => {
    const outcomes = {};
    beforeAll(async () => {
      Object.assign(outcomes, await play(language, language.honest));
    }, 400_000);

    test.each(Object.keys(language.honest))('%s', (name) => {
      expect(outcomes[name], JSON.stringify(outcomes[name])).toMatchObject({
        status: 'done',
        reason: null,
        reviewed: name.startsWith('REQUESTED'),
      });
    });
  });
});
