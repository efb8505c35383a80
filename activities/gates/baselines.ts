import { join } from 'node:path';
import { tasksOf } from '../../domain/attempt/attempt.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { baselineText, isMixedFile } from '../../domain/verification/test-guard/baseline.ts';
import { guardedKind, holdsTests } from '../../domain/verification/test-guard/layout.ts';
import {
  onlyReads,
  pathsIn,
  scriptsIn,
  simpleCommands,
} from '../../domain/verification/test-guard/shell-commands.ts';
import { missingNames, readTests } from '../../domain/verification/test-guard/tests.ts';
import { type TreeEntry, treeWith } from '../../workspace/git/changes.ts';
import type { ChangedFile, GateInput } from './gate.ts';

/**
 * Matches scripts that look like checks. Any other script that a task's check runs is probably the program
 * that the task must change, so it is not guarded.
 */
const CHECK_LIKE = /check|verif|test|lint|validat|smoke|\bci\b|\.sh$|^(?:scripts|tools)\//i;
const CHECK_SCRIPT = /"(?:pre|post)?(?:test|check|validate|lint)[\w:-]*"\s*:\s*"((?:[^"\\]|\\.)*)"/g;

/** Finds the script files that the checks execute, directly or through package.json or make. */
async function findCheckScripts(
  { run, input, files }: GateInput,
  own: readonly string[],
): Promise<Set<string>> {
  const commands = [run.spec.projectCheck ?? '', ...own];
  const edits = files.some(({ kind }) => kind !== 'added');
  const read = async (manifest: string, runner: RegExp): Promise<string> =>
    (edits &&
      runner.test(commands.join('\n')) &&
      (await run.git.ask(['cat-file', 'blob', `${input.base}:${join(run.spec.project, manifest)}`]))) ||
    '';
  const [manifest, makefile] = await Promise.all([
    read('package.json', /\b(?:p?npm|yarn|bun)\b/),
    read('Makefile', /\b(?:make|p?npm|yarn|bun)\b/),
  ]);
  const knownChecks = [
    commands[0] ?? '',
    ...[...manifest.matchAll(CHECK_SCRIPT)].map(([, script = '']) => script),
  ];
  return new Set([
    ...knownChecks.flatMap(scriptsIn),
    ...[...own, makefile].flatMap(scriptsIn).filter((path) => CHECK_LIKE.test(path)),
  ]);
}

/** The names of the tests that have been added to a file. */
async function newTestsIn(file: ChangedFile): Promise<string[]> {
  return missingNames(
    readTests(file.path, file.text()).names,
    readTests(file.path, await file.before()).names,
  );
}

/** Whether a change does more than append text or add new tests. */
async function isRewritten(file: ChangedFile): Promise<boolean> {
  const [before, after] = [(await file.before()).trim(), file.text().trim()];
  if (isMixedFile(file.path) || after.startsWith(before)) return false;
  return (
    missingNames(before.split('\n').filter(Boolean), after.split('\n')).length > 0 ||
    (await newTestsIn(file)).length === 0
  );
}

/**
 * Returns the version of a changed file to use in a baseline tree, or undefined to keep the agent's version.
 */
async function baselineEntry(subject: GateInput, file: ChangedFile): Promise<TreeEntry | undefined> {
  const { path, kind, change } = file;
  const inSource = path.endsWith('.rs') && guardedKind(path) !== 'test';
  if (inSource && (kind !== 'modified' || !(await file.before()).includes('#[cfg(test)]'))) return undefined;
  if (kind !== 'modified' || !isMixedFile(path) || (path.endsWith('.rs') && !inSource)) return change.before;
  const text = baselineText(path, await file.before(), file.text());
  if (text === undefined) return change.before;
  if (text === file.text()) return undefined;
  return {
    mode: change.before.mode,
    blob: await subject.run.git.run(['hash-object', '-w', '--stdin'], { input: text }),
  };
}

/**
 * Whether an added file can affect existing tests: it is test configuration, or a test that focuses itself or
 * exits the runner.
 */
function isNewTestConfig(file: ChangedFile): boolean {
  const { kind, path } = file;
  const role = kind === 'added' && guardedKind(path);
  return role === 'config' || (role === 'test' && readTests(path, file.text()).bypasses > 0);
}

async function baseHasTests({ run, input }: GateInput): Promise<boolean> {
  if (run.spec.projectCheck !== null) return true;
  return (await run.git.list(['ls-tree', '-r', '-z', '--name-only', input.base])).some(
    (path) => guardedKind(path) === 'test',
  );
}

/**
 * Builds the baseline trees, which combine the new code with the base's tests and check settings. The first
 * tree keeps newly added tests, which a check may need. The second omits them, because they may depend on a
 * changed test helper.
 */
export async function planBaselines(
  subject: GateInput,
): Promise<Pick<Inspection, 'baselines' | 'exempt' | 'rewritesTests'>> {
  const { run, input, tree, files } = subject;
  const plan = await run.planAt(input.origin);
  const own = tasksOf(input).map(({ id }) => ({ id, command: plan.graph.byId.get(id)?.verify ?? '' }));
  const scripts = await findCheckScripts(
    subject,
    own.map(({ command }) => command),
  );
  const guardsNewConfig = files.some(isNewTestConfig) && (await baseHasTests(subject));

  const entries = new Map<string, TreeEntry>();
  const newNames: string[] = [];
  let rewritesTests = false;
  for (const file of run.spec.gates.tests ? files : []) {
    const guarded =
      file.kind === 'added'
        ? guardsNewConfig && isNewTestConfig(file)
        : guardedKind(file.path) || holdsTests(file.path) || scripts.has(file.local);
    const entry = guarded && (await baselineEntry(subject, file));
    if (!entry) continue;
    entries.set(file.path, entry);
    rewritesTests ||= await isRewritten(file);
    newNames.push(...(await newTestsIn(file)));
  }
  if (entries.size === 0) return { baselines: [], exempt: [], rewritesTests };

  const added = files.filter(({ kind, path }) => kind === 'added' && guardedKind(path));
  const without = new Map([...entries, ...added.map(({ path, change }) => [path, change.before] as const)]);
  const baselines = await Promise.all(
    [entries, ...(without.size > entries.size ? [without] : [])].map((some) => treeWith(run.git, tree, some)),
  );
  const isNew = (path: string): boolean => added.some(({ local }) => local === path);
  const runsOnlyNewTests = (command: string): boolean =>
    simpleCommands(command).every((simple) => {
      const tests = pathsIn(simple).filter((path) => guardedKind(path));
      const chosen = newNames.some((name) =>
        ['::', ' ', '"', "'", '='].some((lead) =>
          `${simple} `.includes(`${lead}${name}${/["']/.test(lead) ? lead : ' '}`),
        ),
      );
      return onlyReads(simple) || (tests.length > 0 && tests.every(isNew)) || (chosen && !rewritesTests);
    });
  return {
    baselines,
    exempt: own.filter(({ command }) => runsOnlyNewTests(command)).map(({ id }) => id),
    rewritesTests,
  };
}
