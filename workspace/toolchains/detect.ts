// Combines what the toolchains detect in a project and in its parts.
import { CHECK_KINDS, type ProjectCheck } from '../../domain/verification/checks/project-check.ts';
import { chooseOtherChecks } from '../config/checks/choose.ts';
import { expandCommand } from '../config/checks/expand.ts';
import { kindOf, toolOf } from '../config/checks/tools.ts';
import { findProgram } from '../process/programs.ts';
import { allOf, inFolder } from './commands.ts';
import { openFolder, type ProjectFiles, type ProjectFolder } from './folder.ts';
import { TOOLCHAINS } from './index.ts';
import { type Part, partsOf } from './parts.ts';
import type { Setup, Toolchain } from './toolchain.ts';

async function testRunnersOf(folder: ProjectFolder, command: string): Promise<string[]> {
  return (await expandCommand(folder, command)).filter((step) => kindOf(step) === 'test').map(toolOf);
}

/** Each toolchain's test command in a folder, unless an earlier command runs the same tests. */
async function testsIn(
  folder: ProjectFolder,
  toolchains: readonly Toolchain[],
): Promise<Map<Toolchain, string>> {
  const tests = new Map<Toolchain, string>();
  for (const toolchain of toolchains) {
    const command = await toolchain.test?.(folder);
    if (!command) continue;
    if (tests.size === 0 && toolchain.runsOtherTools) return new Map([[toolchain, command]]);
    if (toolchain.runsOtherTools) continue;
    const alreadyRun = await testRunnersOf(folder, [...tests.values()].join('\n'));
    const runners = await testRunnersOf(folder, command);
    if (!runners.some((runner) => alreadyRun.includes(runner))) tests.set(toolchain, command);
  }
  return tests;
}

async function setupOf({ folder, toolchains }: Part): Promise<Setup[]> {
  return (await Promise.all(toolchains.map((toolchain) => toolchain.setup?.(folder) ?? []))).flat();
}

interface TestedPart extends Part {
  /** Empty if the project's own test command runs this part's tests. */
  tests: string[];
  /** Makes one of the part's commands run from the project's folder. */
  wrap(command: string): string;
}

async function openParts(folder: ProjectFolder): Promise<TestedPart[]> {
  const ownTests = await testsIn(folder, TOOLCHAINS);
  const own = [...ownTests.values()];
  const mentioned = (await expandCommand(folder, own.join('\n'))).flatMap(({ text }) =>
    text.split(/[\s="']+/),
  );
  const parts: TestedPart[] = [
    { folder, path: '', toolchains: TOOLCHAINS, tests: own, wrap: (command) => command },
  ];
  const found = await partsOf(folder, [...ownTests.keys()]);
  for (const part of found) {
    const needed = (await setupOf(part)).flatMap(({ requires }) => requires?.program ?? []);
    // If the project has tests of its own, skip a part whose tools are not installed. The user may not work
    // on that part.
    if (own.length > 0 && !needed.every((program) => findProgram(program))) continue;
    const isRun = mentioned.some((word) => word.replace(/^\.\/|\/$/g, '') === part.path);
    const activations = part.toolchains
      .filter((toolchain) => found.some((other) => other !== part && other.toolchains.includes(toolchain)))
      .flatMap(({ activation }) => activation ?? []);
    parts.push({
      ...part,
      tests: isRun ? [] : [...(await testsIn(part.folder, part.toolchains)).values()],
      wrap: (command) => inFolder(part.path, [...activations, command].join(' && ')),
    });
  }
  return parts;
}

/** Repeats a detection until it has seen every folder that it looks into. */
function detector<T>(
  detect: (folder: ProjectFolder) => Promise<T>,
): (files: ProjectFiles, project: string) => Promise<T> {
  return async (files, project) => {
    for (;;) {
      const detected = await detect(await openFolder(files, project));
      if (!(await files.listMore?.())) return detected;
    }
  };
}

/** Detects the set-up steps of each ecosystem that the project uses. */
export const detectSetup = detector(async (folder): Promise<Setup[]> => {
  const setups = (await Promise.all((await openParts(folder)).map(setupOf))).flat();
  return setups.filter(
    (setup) =>
      setup === setups.find(({ command, folder }) => command === setup.command && folder === setup.folder),
  );
});

/** Detects the command that runs the project's tests, or returns null. */
export const detectCheck = detector(async (folder): Promise<string | null> => {
  const parts = await openParts(folder);
  return allOf(parts.flatMap(({ tests, wrap }) => tests.map(wrap)));
});

async function otherChecksOf({ folder, toolchains, tests, wrap }: TestedPart): Promise<ProjectCheck[]> {
  const collect = async (job: 'checks' | 'workspaceChecks'): Promise<ProjectCheck[]> =>
    (await Promise.all(toolchains.map((toolchain) => toolchain[job]?.(folder) ?? []))).flat();
  return [
    ...(await collect('workspaceChecks')),
    ...(await chooseOtherChecks(folder, tests.join('\n') || null, await collect('checks'))),
  ].map(({ kind, command }) => ({ kind, command: wrap(command) }));
}

/** Detects the project's checks other than its tests, in the order in which they run. */
export const detectOtherChecks = detector(async (folder): Promise<ProjectCheck[]> => {
  const [own = [], ...others] = await Promise.all((await openParts(folder)).map(otherChecksOf));
  // The tests run after one build check, so that check builds everything. A server may embed its front end's build.
  const builds = [...others.flat(), ...own].filter(({ kind }) => kind === 'build');
  const build = allOf(builds.map(({ command }) => command));
  return CHECK_KINDS.flatMap((kind): ProjectCheck[] => {
    if (kind === 'build') return build ? [{ kind, command: build }] : [];
    return [...own, ...others.flat()].filter((check) => check.kind === kind);
  });
});

/** Detects the command that builds the project, or returns null. */
export const detectBuild = detector(async (folder): Promise<string | null> => {
  // A bare `make` is a guess, so any other toolchain's build comes first.
  for (const toolchain of TOOLCHAINS.toSorted(
    (a, b) => Number(!!a.runsOtherTools) - Number(!!b.runsOtherTools),
  )) {
    const command = await toolchain.build?.(folder);
    if (command) return command;
  }
  return null;
});
