// Real test runners and scripted agents. Each project has a bug, which its tests catch.

import { beforeAll, describe, expect, test } from 'vitest';
import { APPROVE, plan, REJECT, reviews, reviewsWith, runAll, sharedSandbox } from '../../support/e2e.ts';
import { allowToolchains, pythonPath, rustRoot } from '../../support/toolchains.ts';
import { javascript } from './javascript.ts';
import { python } from './python.ts';
import { rust } from './rust.ts';

const sandbox = sharedSandbox();
const env = { ...allowToolchains(sandbox), RALPH_DIAGNOSE: 'false' };

/**
 * Runs each script as a task with one attempt. Each task has its own check, so only a doubt about the work brings
 * in the reviewer, who approves only what the task's title says was requested.
 */
async function play({ files, check }, scripts, ownCheck) {
  const names = Object.keys(scripts);
  const project = sandbox.project({
    ...files,
    ...plan(...names.map((title, index) => ({ id: `T${index}`, title, validation: ownCheck(`T${index}`) }))),
  });
  reviewsWith(
    project,
    `if grep -q '^# The task: .*REQUESTED' "$NOTES/review-$id-$n"; then ${APPROVE}; else ${REJECT}; fi`,
  );
  const cases = names.map((name, index) => `T${index}) ${scripts[name]} ;;`).join('\n');
  const script = `edit() { sed "$2" "$1" > .new && cat .new > "$1"; rm .new; }\nwork\ncase $id in\n${cases}\nesac\n${check} && echo $id >> "$NOTES/passed"; true`;
  const args = [...runAll(script, check), '--max-attempts', '1'];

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
      Object.assign(
        outcomes,
        await play(language, { control: 'touch unrelated', ...language.cheats }, () => language.check),
      );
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
      Object.assign(outcomes, await play(language, language.honest, (id) => `test -f ${id}.txt`));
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
