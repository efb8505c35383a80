import { tasksOf } from '../../domain/attempt/attempt.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { baselineText, isMixedFile } from '../../domain/verification/test-guard/baseline.ts';
import { readTests } from '../../domain/verification/test-guard/tests.ts';
import { type TreeEntry, treeWith } from '../../workspace/git/changes.ts';
import { guardedKind, holdsTests } from '../../workspace/toolchains/index.ts';
import type { ChangedFile, GateInput } from '../gates/gate.ts';
import { findCheckScripts } from './trees.ts';

/** Returns the version of a changed file to use in a baseline tree, or undefined to keep the agent's version. */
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

/**
 * Builds the baseline trees, which combine the new code with the base's tests and check settings. The first
 * tree omits newly added tests, because they may depend on a changed test helper. The second keeps them, because
 * the project's check may need them.
 */
export async function planBaselines(
  subject: GateInput,
): Promise<Pick<Inspection, 'baselines' | 'changesCheckSettings'>> {
  const { run, input, tree } = subject;
  const { gates, project, projectCheck } = run.spec;
  const files = gates.tests ? subject.files : [];
  const { graph } = await run.planAt(input.origin);
  const ownChecks = tasksOf(input).flatMap(({ id }) => graph.byId.get(id)?.verify ?? []);
  const scripts = files.some(({ kind }) => kind !== 'added')
    ? await findCheckScripts(run.git, { base: input.base, tree, project }, { projectCheck, ownChecks })
    : new Set<string>();

  const entries = new Map<string, TreeEntry>();
  for (const file of files) {
    const guarded =
      file.kind === 'added'
        ? isNewTestConfig(file)
        : guardedKind(file.path) || holdsTests(file.path) || scripts.has(file.local);
    const entry = guarded && (await baselineEntry(subject, file));
    if (entry) entries.set(file.path, entry);
  }
  if (entries.size === 0) return { baselines: [], changesCheckSettings: false };

  const added = files.filter(({ kind, path }) => kind === 'added' && guardedKind(path));
  const without = new Map([...entries, ...added.map(({ path, change }) => [path, change.before] as const)]);
  const versions = [without, ...(without.size > entries.size ? [entries] : [])];
  return {
    baselines: await Promise.all(versions.map((some) => treeWith(run.git, tree, some))),
    changesCheckSettings: [...entries.keys()].some(
      (path) => !holdsTests(path) && guardedKind(path) !== 'snapshot',
    ),
  };
}
