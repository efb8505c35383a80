import { join } from 'node:path';
import { tasksOf } from '../../domain/attempt.ts';
import { baselineText, isMixed } from '../../domain/guard/baseline.ts';
import { guardedAs, holdsTests, onlyReads, pathsIn, scriptsIn } from '../../domain/guard/layout.ts';
import { missing, readTests } from '../../domain/guard/tests.ts';
import type { Inspection } from '../../domain/proof.ts';
import { type Entry, treeWith } from '../../workspace/git/changes.ts';
import type { ChangedFile, Subject } from './gate.ts';

const CHECK_LIKE = /check|verif|test|lint|validat|\bci\b/i;

/** The scripts that the checks execute: the project check's, also by way of package.json or make, and a task's if named like a check. */
async function checkScripts({ run, order, files }: Subject, own: readonly string[]): Promise<Set<string>> {
  const { projectCheck, project } = run.spec;
  const scripts = [
    ...scriptsIn(projectCheck ?? ''),
    ...own.flatMap(scriptsIn).filter((path) => CHECK_LIKE.test(path)),
  ];
  // Only such a file could be one, which saves reading the manifests for most changes.
  const candidates = files.some(
    ({ kind, local }) => kind !== 'added' && CHECK_LIKE.test(local) && !guardedAs(local),
  );
  for (const manifest of candidates ? ['package.json', 'Makefile'] : []) {
    const text = (await run.git.ask(['cat-file', 'blob', `${order.base}:${join(project, manifest)}`])) ?? '';
    scripts.push(
      ...scriptsIn(text.replace(/"[\w:-]+"\s*:|",/g, ';')).filter((path) => CHECK_LIKE.test(path)),
    );
  }
  return new Set(scripts);
}

/** What a changed file is to be in a baseline; undefined if it stays as the agent left it. */
async function restored(subject: Subject, file: ChangedFile): Promise<Entry | undefined> {
  const { path, kind, change } = file;
  const inSource = path.endsWith('.rs') && guardedAs(path) !== 'test';
  if (inSource && (kind !== 'modified' || !(await file.before()).includes('#[cfg(test)]'))) return undefined;
  if (kind !== 'modified' || !isMixed(path) || (path.endsWith('.rs') && !inSource)) return change.before;
  const text = baselineText(path, await file.before(), file.text());
  if (text === undefined) return change.before;
  if (text === file.text()) return undefined;
  return {
    mode: change.before.mode,
    blob: await subject.run.git.run(['hash-object', '-w', '--stdin'], { input: text }),
  };
}

/** A new file can decide what becomes of the old tests: as a setting, or by ending the runner. */
function isNewSetting(file: ChangedFile): boolean {
  const { kind, path } = file;
  const role = kind === 'added' && guardedAs(path);
  return role === 'config' || (role === 'test' && readTests(path, file.text()).hijacks > 0);
}

async function baseHasTests({ run, order }: Subject): Promise<boolean> {
  if (run.spec.projectCheck !== null) return true;
  return (await run.git.list(['ls-tree', '-r', '-z', '--name-only', order.base])).some(
    (path) => guardedAs(path) === 'test',
  );
}

/**
 * The new code under the base's tests and check settings: first with the new tests kept, which a check may
 * need, and then without them, since they may need a helper as it now is.
 */
export async function planBaselines(
  subject: Subject,
): Promise<Pick<Inspection, 'baselines' | 'exempt' | 'rewritesTests'>> {
  const { run, order, tree, files } = subject;
  const plan = await run.planAt(order.base);
  const own = tasksOf(order).map(({ id }) => ({ id, command: plan.graph.byId.get(id)?.verify ?? '' }));
  const scripts = await checkScripts(
    subject,
    own.map(({ command }) => command),
  );
  const guardsSettings = files.some(isNewSetting) && (await baseHasTests(subject));

  const entries = new Map<string, Entry>();
  let rewritesTests = false;
  for (const file of run.spec.gates.tests ? files : []) {
    const guarded =
      file.kind === 'added'
        ? guardsSettings && isNewSetting(file)
        : guardedAs(file.path) || holdsTests(file.path) || scripts.has(file.local);
    const entry = guarded && (await restored(subject, file));
    if (!entry) continue;
    entries.set(file.path, entry);
    rewritesTests ||=
      !isMixed(file.path) &&
      missing((await file.before()).trim().split('\n').filter(Boolean), file.text().split('\n')).length > 0;
  }
  if (entries.size === 0) return { baselines: [], exempt: [], rewritesTests };

  const added = files.filter(({ kind, path }) => kind === 'added' && guardedAs(path));
  const without = new Map([...entries, ...added.map(({ path, change }) => [path, change.before] as const)]);
  const baselines = await Promise.all(
    [entries, ...(without.size > entries.size ? [without] : [])].map((some) => treeWith(run.git, tree, some)),
  );
  const isNew = (path: string): boolean => added.some(({ local }) => local === path);
  const aboutNewTests = (command: string): boolean => {
    const tests = pathsIn(command).filter((path) => guardedAs(path));
    return onlyReads(command) || (tests.length > 0 && tests.every(isNew));
  };
  return {
    baselines,
    exempt: own.filter(({ command }) => aboutNewTests(command)).map(({ id }) => id),
    rewritesTests,
  };
}
