// Chooses the extras, dependency groups and requirements files that the tests and the other checks need.
import type { ProjectFolder } from '../../folder.ts';
import { iniList, type PythonPackage } from './pyproject.ts';

const FOR_TESTS = /(?:^|[-_./])(?:(?:unit|py)?tests?|testing)(?:$|[-_./])/i;
const ONLY_FOR_TESTS = /^(?:tests?|testing)$/i;
const FOR_CHECKS =
  /^(?:dev(?:el(?:op(?:ment)?)?)?|lint(?:ing|ers?)?|typ(?:es?|ing|e[-_]?check(?:ing)?)|mypy|ruff|format(?:ting)?|style|qa|quality|checks?)$/i;
/** CI installs these in jobs of their own, or in the place of other versions. */
const FOR_OTHER_JOBS =
  /(?:^|[-_./])(?:docs?|documentation|bench\w*|release|publish|build|min\w*|old\w*|lowest|nightly|gpu|cuda\w*|e2e|integration)(?:$|[-_./])/i;

export const hasPytest = (requirements: readonly string[]): boolean =>
  requirements.some((requirement) => /^pytest/i.test(requirement));

/** Chooses among named lists of requirements. If no usual name brings pytest, the first list with pytest is added. */
function usualNames(lists: Record<string, string[]>, elsewhere: readonly string[] = []): string[] {
  const names = Object.keys(lists).filter((name) => !FOR_OTHER_JOBS.test(name));
  // Beside `tests`, a name such as `tests-random` is for a job of its own.
  const forTests = names.some((name) => ONLY_FOR_TESTS.test(name)) ? ONLY_FOR_TESTS : FOR_TESTS;
  const usual = names.filter((name) => forTests.test(name) || FOR_CHECKS.test(name));
  if (hasPytest([...elsewhere, ...usual.flatMap((name) => lists[name] ?? [])])) return usual;
  return [...usual, ...names.filter((name) => hasPytest(lists[name] ?? [])).slice(0, 1)];
}

/** The project's own commands, which show what the project installs and how it runs its tests. */
export async function automationOf(folder: ProjectFolder): Promise<string> {
  const files = await Promise.all(['Makefile', 'noxfile.py', 'tox.ini'].map(folder.read));
  const steps = (await folder.ciSteps()).filter(
    (step) => step.folder === (folder.path || '.') && !FOR_OTHER_JOBS.test(step.file),
  );
  return [...files, ...steps.map(({ script }) => script)].join('\n').replace(/\\\r?\n/g, ' ');
}

const valuesIn = (source: string, pattern: RegExp): string[] =>
  [...source.matchAll(pattern)].flatMap(([, values = '']) => values.trim().split(/[\s,]+/));

export interface Selection {
  extras: string[];
  groups: string[];
  /** What only the project's own commands name. The tests may well run without these. */
  optionalExtras: string[];
  optionalGroups: string[];
}

export async function selectionOf(pkg: PythonPackage, automation: string): Promise<Selection> {
  const { extras, groups, pyproject } = pkg;
  const tox = await pkg.folder.read('tox.ini');
  const installs = (automation.match(/\b(?:install|uv +(?:sync|run))\b.*/g) ?? []).join('\n');
  const inTox = (key: string): string[] => iniList(tox, 'testenv', key).flatMap((line) => line.split(/, */));
  const hatch = ['default', 'test', 'hatch-test'].flatMap(
    (name) => pyproject.tool?.hatch?.envs[name]?.features ?? [],
  );
  const namedExtras = [
    ...valuesIn(installs, /\.\[([\w\s,.-]+)\]/g),
    ...valuesIn(installs, /\s(?:--extras?|-E)[ =]((?<=[ =])[\w,.-]+|"[^"]*")/g).map((one) =>
      one.replaceAll('"', ''),
    ),
    ...(installs.includes('--all-extras') ? Object.keys(extras) : []),
    ...inTox('extras'),
    ...hatch,
  ];
  const namedGroups = [
    ...valuesIn(installs, /\s--(?:group|with)[ =]([\w,.-]+)/g),
    ...inTox('dependency_groups'),
  ];

  const always = pyproject.project?.dependencies ?? [];
  const inUsual = (lists: Record<string, string[]>): string[] =>
    usualNames(lists, ['pytest']).flatMap((name) => lists[name] ?? []);
  const usualGroups = usualNames(groups, [...always, ...inUsual(extras)]);
  const usualExtras = usualNames(extras, [...always, ...usualGroups.flatMap((name) => groups[name] ?? [])]);
  const others = (lists: Record<string, string[]>, named: string[], usual: string[]): string[] =>
    Object.keys(lists).filter(
      (name) => named.includes(name) && !usual.includes(name) && !FOR_OTHER_JOBS.test(name),
    );
  return withoutConflicts(pkg, {
    extras: usualExtras,
    groups: usualGroups,
    optionalExtras: others(extras, namedExtras, usualExtras),
    optionalGroups: others(groups, namedGroups, usualGroups),
  });
}

/** The groups that uv installs without being asked. */
export function uvDefaultGroups({ pyproject, groups }: PythonPackage): string[] {
  const named = pyproject.tool?.uv?.['default-groups'] ?? ['dev'];
  return Object.keys(groups).filter((name) => named === 'all' || named.includes(name));
}

/** Keeps only the first of the extras and groups that uv refuses to install together. */
function withoutConflicts(pkg: PythonPackage, selection: Selection): Selection {
  const conflicts = (pkg.pyproject.tool?.uv?.conflicts ?? []).map((set) =>
    set.map(({ extra, group }) => (extra ? `extra ${extra}` : `group ${group}`)),
  );
  const taken = uvDefaultGroups(pkg).map((name) => `group ${name}`);
  const keep = (kind: string, names: string[]): string[] =>
    names.filter((name) => {
      const item = `${kind} ${name}`;
      const conflicting = conflicts.flatMap((set) => (set.includes(item) ? set : []));
      if (conflicting.some((other) => other !== item && taken.includes(other))) return false;
      taken.push(item);
      return true;
    });
  return {
    groups: keep('group', selection.groups),
    extras: keep('extra', selection.extras),
    optionalGroups: keep('group', selection.optionalGroups),
    optionalExtras: keep('extra', selection.optionalExtras),
  };
}

const REQUIREMENTS_FILE = /^(?:requirements(?:[-_.](.+))?|(.+)[-_.]requirements)\.txt$/;
/** The programs in these folders have requirements of their own. */
const FOR_HELPERS = /^(?:scripts?|tools?|examples?|fuzz\w*|profil\w*)\//;
const BASE_FILE = /^(?:|base|common|main|core|default)$/;

/** The requirements files with a usual name, and the part of each name that says what the file is for. */
export function requirementsFilesIn(folder: ProjectFolder): Map<string, string> {
  const named = (parent: string): [string, string][] =>
    folder.list(parent).flatMap((name) => {
      const match = REQUIREMENTS_FILE.exec(name);
      const purpose = match ? (match[1] ?? match[2] ?? '') : /^(.*)\.txt$/.exec(name)?.[1];
      if (purpose === undefined || !(match || parent === 'requirements')) return [];
      const path = parent ? `${parent}/${name}` : name;
      return [[path, parent.startsWith('test') ? purpose || 'test' : purpose]];
    });
  return new Map(['', 'requirements', 'tests', 'test'].flatMap(named));
}

export async function chooseRequirementsFiles(folder: ProjectFolder, automation: string): Promise<string[]> {
  const files = [...requirementsFilesIn(folder)];
  const isUsual = (purpose: string): boolean =>
    !FOR_OTHER_JOBS.test(purpose) &&
    (BASE_FILE.test(purpose) || FOR_TESTS.test(purpose) || FOR_CHECKS.test(purpose) || purpose === 'local');
  const usual = files.flatMap(([path, purpose]) => (isUsual(purpose) ? path : []));
  const bringsPytest = async (path: string): Promise<boolean> => /^pytest/im.test(await folder.read(path));
  if ((await Promise.all(usual.map(bringsPytest))).includes(true)) return usual;

  const named = valuesIn(automation, /[\s"']-r["', ]*(?:\{tox\w+\}\/|\.\/)?([\w./-]+\.(?:txt|in|pip))/g);
  const others = [...named, ...files.map(([path]) => path)].filter(
    (path) => folder.has(path) && !usual.includes(path) && !FOR_OTHER_JOBS.test(path),
  );
  for (const path of others) if (await bringsPytest(path)) return [...usual, path];
  return usual.length > 0 ? usual : others.filter((path) => !FOR_HELPERS.test(path)).slice(0, 1);
}
