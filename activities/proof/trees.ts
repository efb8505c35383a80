// Trees that mix a candidate with its base, to measure what the builder's tests contribute.
import { join, relative } from 'node:path';
import { baselineText } from '../../domain/verification/test-guard/baseline.ts';
import { isLockfile } from '../../domain/verification/test-guard/layout.ts';
import { scriptsIn } from '../../domain/verification/test-guard/shell-commands.ts';
import { type Change, changesBetween, type TreeEntry, treeWith } from '../../workspace/git/changes.ts';
import type { Git } from '../../workspace/git/git.ts';
import { guardedKind } from '../../workspace/toolchains/index.ts';

export interface Comparison {
  base: string;
  tree: string;
  /** The project's folder, from the root of the repository. */
  project: string;
}

/**
 * Matches scripts that look like checks. Any other script that a task's check runs is probably the program
 * that the task must change.
 */
const CHECK_LIKE = /check|verif|test|spec|lint|validat|smoke|assert|\bci\b|\.sh$|^(?:scripts|tools)\//i;
const CHECK_SCRIPT = /"(?:pre|post)?(?:test|check|validate|lint)[\w:-]*"\s*:\s*"((?:[^"\\]|\\.)*)"/g;

/** Finds the script files that the checks execute, directly or through package.json or make. */
export async function findCheckScripts(
  git: Git,
  { base, project }: Comparison,
  { projectCheck, ownChecks }: { projectCheck: string | null; ownChecks: readonly string[] },
): Promise<Set<string>> {
  const commands = [projectCheck, ...ownChecks].join('\n');
  const read = async (manifest: string, runner: RegExp): Promise<string> =>
    (runner.test(commands) && (await git.ask(['cat-file', 'blob', `${base}:${join(project, manifest)}`]))) ||
    '';
  const [manifest, makefile] = await Promise.all([
    read('package.json', /\b(?:p?npm|yarn|bun)\b/),
    read('Makefile', /\b(?:make|p?npm|yarn|bun)\b/),
  ]);
  const knownChecks = [
    projectCheck ?? '',
    ...[...manifest.matchAll(CHECK_SCRIPT)].map(([, script = '']) => script),
  ];
  return new Set([
    ...knownChecks.flatMap(scriptsIn),
    ...[...ownChecks, makefile].flatMap(scriptsIn).filter((path) => CHECK_LIKE.test(path)),
  ]);
}

const isFile = ({ mode }: TreeEntry): boolean => mode.startsWith('100');
const isRustSource = (path: string): boolean => path.endsWith('.rs') && guardedKind(path) !== 'test';

async function textOf(git: Git, entry: TreeEntry): Promise<string> {
  return isFile(entry) ? (await git.bytes(['cat-file', 'blob', entry.blob])).toString() : '';
}

/** A file with the code of `code`, and the tests or check settings of `tests`. */
async function mixedEntry(git: Git, path: string, code: TreeEntry, tests: TreeEntry): Promise<TreeEntry> {
  const [codeText, testsText] = await Promise.all([textOf(git, code), textOf(git, tests)]);
  const text = baselineText(path, testsText, codeText, { keepsNewChecks: false });
  if (text === undefined) return tests;
  if (text === codeText) return code;
  return { mode: code.mode, blob: await git.run(['hash-object', '-w', '--stdin'], { input: text }) };
}

async function replaced(
  git: Git,
  tree: string,
  changes: readonly Change[],
  choose: (change: Change) => Promise<TreeEntry>,
  from: 'before' | 'after',
): Promise<string> {
  const entries = new Map<string, TreeEntry>();
  for (const change of changes) {
    const entry = await choose(change);
    if (entry !== change[from]) entries.set(change.path, entry);
  }
  return entries.size === 0 ? tree : treeWith(git, tree, entries);
}

/**
 * The candidate with the base's tests, check scripts and check settings, and with none that the builder added.
 * Returns `tree` itself if the builder changed none of those.
 */
export async function withoutBuildersTests(
  git: Git,
  comparison: Comparison & { commands: readonly string[] },
): Promise<string> {
  const { base, tree, project, commands } = comparison;
  const [changes, scripts] = await Promise.all([
    changesBetween(git, base, tree),
    findCheckScripts(git, comparison, { projectCheck: null, ownChecks: commands }),
  ]);
  const choose = async ({ path, kind, before, after }: Change): Promise<TreeEntry> => {
    if (isRustSource(path)) return isFile(after) ? mixedEntry(git, path, after, before) : after;
    if (guardedKind(path) === 'config' && kind === 'modified') return mixedEntry(git, path, after, before);
    return guardedKind(path) || scripts.has(relative(`/${project}`, `/${path}`)) ? before : after;
  };
  return replaced(git, tree, changes, choose, 'after');
}

/**
 * The base's code with the candidate's tests. It has the candidate's check settings and dependencies too,
 * because new tests may need them. Returns `base` itself if no test was added or changed.
 */
export async function baseWithNewTests(git: Git, { base, tree }: Comparison): Promise<string> {
  const changes = await changesBetween(git, base, tree);
  let testsChanged = false;
  const choose = async ({ path, kind, before, after }: Change): Promise<TreeEntry> => {
    const role = guardedKind(path);
    if (isRustSource(path)) {
      const entry = kind === 'modified' ? await mixedEntry(git, path, before, after) : before;
      testsChanged ||=
        entry !== before || (kind === 'added' && (await textOf(git, after)).includes('#[cfg(test)]'));
      return entry;
    }
    testsChanged ||= kind !== 'deleted' && (role === 'test' || role === 'snapshot');
    return role || isLockfile(path) ? after : before;
  };
  const mixed = await replaced(git, `${base}^{tree}`, changes, choose, 'before');
  return testsChanged ? git.run(['rev-parse', mixed]) : base;
}
