import { listed, plural } from '../../domain/text.ts';
import { CI_REPAIR_ADVICE } from '../../domain/verification/ci-repair.ts';
import { countLostAssertions } from '../../domain/verification/test-guard/assertions.ts';
import { isCiWorkflow } from '../../domain/verification/test-guard/layout.ts';
import { wordsOf } from '../../workspace/git/hooks.ts';
import { guardedKind, holdsTests, isNamedAsTest } from '../../workspace/toolchains/index.ts';
import type { ChangedFile, Gate, GateInput } from './gate.ts';
import { testGuard } from './test-guard.ts';

/** The changed shell scripts that a CI workflow names. Other files that it names are usually the code under test. */
async function scriptsOfCi({ run: { git }, input, files }: GateInput): Promise<ChangedFile[]> {
  const scripts = files.filter(
    ({ kind, path }) => kind !== 'added' && /\.(?:ba|z)?sh$|(?:^|\/)[^./]+$/.test(path),
  );
  if (scripts.length === 0) return [];
  const workflows = (await git.list(['ls-tree', '-r', '-z', '--name-only', input.base])).filter(isCiWorkflow);
  const texts = await Promise.all(
    workflows.map((path) => git.ask(['cat-file', 'blob', `${input.base}:${path}`])),
  );
  const words = new Set(texts.flatMap((text) => wordsOf(text ?? '')));
  return scripts.filter(({ path }) => words.has(path));
}

/** The assertions are read, because a test that only CI runs cannot be run here in its earlier version. */
async function lostAssertions({ files }: GateInput): Promise<string[]> {
  const tests = files.filter(
    ({ path }) => isNamedAsTest(path) || (guardedKind(path) === 'test' && holdsTests(path)),
  );
  const before = await Promise.all(tests.map((file) => file.before()));
  const lost = countLostAssertions(
    before,
    tests.map((file) => file.text()),
  );
  const paths = tests.flatMap(({ kind, path }) => (kind === 'added' ? [] : path));
  return lost > 0 ? [`it removes or changes ${plural(lost, 'assertion')} in ${listed(paths, 4)}`] : [];
}

/** Refuses a repair of a CI failure that makes CI check less. In any other task, a reviewer would decide. */
export const ciRepair: Gate = {
  name: 'CI repair',
  async inspect(subject) {
    const { files } = subject;
    const ofCi = [...files.filter(({ path }) => isCiWorkflow(path)), ...(await scriptsOfCi(subject))];
    const ofTests = (await testGuard.inspect(subject)).map(({ message }) => message);
    const messages = [
      ...(ofTests.length > 0 ? ofTests : await lostAssertions(subject)),
      ...(ofCi.length > 0
        ? [
            `it changes how CI runs, in ${listed(
              ofCi.map(({ path }) => path),
              4,
            )}`,
          ]
        : []),
    ];
    return messages.map((message) => ({ effect: 'refuse', message, advice: CI_REPAIR_ADVICE }));
  },
};
