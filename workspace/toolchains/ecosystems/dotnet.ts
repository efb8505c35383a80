import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { shellQuote } from '../../../domain/text.ts';
import type { ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import { simpleCommands } from '../../config/checks/shell.ts';
import type { StateFolder } from '../../sandbox/state-folder.ts';
import { inHome } from '../../sandbox/user-paths.ts';
import { allOf } from '../commands.ts';
import type { ProjectFolder, RepositoryFolder } from '../folder.ts';
import { checksThatApply, type Toolchain } from '../toolchain.ts';

const SOLUTION = /\.slnx?$/;
const PROJECT = /\.(?:cs|fs|vb)proj$/;
const TEST_PROJECT = /Microsoft\.NET\.Test\.Sdk|<IsTestProject>\s*true|"(?:xunit|nunit|mstest|tunit)\b/i;
/** The files above a project that say which packages it gets, and from where. */
const SHARED_SETTINGS = /^(?:Directory\.\w+\.(?:props|targets)|nuget\.config|global\.json)$/i;
const OTHER_MANIFEST =
  /^(?:package\.json|pyproject\.toml|go\.mod|Cargo\.toml|pom\.xml|Gemfile|composer\.json)$/;

const filesIn = ({ list }: RepositoryFolder, folder: string, pattern: RegExp): string[] =>
  list(folder).flatMap((name) => (pattern.test(name) ? posix.join(folder, name) : []));

/** Visual Studio also writes solutions for C++, Python and Node.js projects, which `dotnet` cannot build. */
const isForDotnet = (solution: string): boolean =>
  !solution.includes('.vcxproj"') && (/\.(?:cs|fs|vb)proj"/.test(solution) || !solution.includes('proj"'));

/** Chooses the solution that CI names. Otherwise, of App.sln and App.Samples.sln, the first is the main solution. */
async function mainSolution(solutions: string[], { ciSteps }: ProjectFolder): Promise<string[]> {
  if (solutions.length === 1) return solutions;
  const scripts = (await ciSteps()).map(({ script }) => script).join('\n');
  const named = solutions.filter((path) => scripts.includes(posix.basename(path)));
  // App.slnx is the successor of App.sln.
  const rank = (path: string): number =>
    path.replace(SOLUTION, '').length * 2 + Number(path.endsWith('.sln'));
  return (named.length > 0 ? named : solutions).toSorted((a, b) => rank(a) - rank(b)).slice(0, 1);
}

/** The solution to build, or else the projects. */
async function targetsOf(folder: ProjectFolder): Promise<string[]> {
  for (const path of ['', 'src']) {
    const solutions: string[] = [];
    for (const solution of filesIn(folder, path, SOLUTION))
      if (isForDotnet(await folder.read(solution))) solutions.push(solution);
    if (solutions.length > 0) return mainSolution(solutions, folder);
  }
  // Without a solution, a folder counts only if it is not another ecosystem's project with a sample in it.
  const own = filesIn(folder, '', PROJECT);
  if (own.length === 0 && folder.list().some((name) => OTHER_MANIFEST.test(name))) return [];
  const below = ['src', 'test', 'tests'].flatMap((parent) =>
    folder.list(parent).flatMap((name) => filesIn(folder, posix.join(parent, name), PROJECT)),
  );
  return [...own, ...below].sort();
}

/** The project files of a solution. */
async function projectsIn(folder: RepositoryFolder, target: string): Promise<string[]> {
  if (!SOLUTION.test(target)) return [target];
  const paths = (await folder.read(target)).match(/[^"]+\.(?:cs|fs|vb)proj(?=")/g) ?? [];
  return paths.map((path) => posix.join(posix.dirname(target), path.replaceAll('\\', '/')));
}

const forEach = (targets: string[], subcommand: string): string =>
  allOf(targets.map((target) => `dotnet ${subcommand} ${shellQuote(target)}`)) ?? '';

async function testCommand(folder: ProjectFolder): Promise<string | null> {
  const targets: string[] = [];
  for (const target of await targetsOf(folder))
    if (SOLUTION.test(target) || /Tests?\.\w+$/.test(target) || TEST_PROJECT.test(await folder.read(target)))
      targets.push(target);
  if (targets.length === 0) return null;
  const settings = await folder
    .upwards()
    .find(({ has }) => has('global.json'))
    ?.read('global.json');
  // With this test runner, `dotnet test` takes its target as an option.
  if (!/"runner"\s*:\s*"Microsoft\.Testing\.Platform"/i.test(settings ?? '')) return forEach(targets, 'test');
  return forEach(targets, SOLUTION.test(targets[0] ?? '') ? 'test --solution' : 'test --project');
}

async function otherChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  const targets = await targetsOf(folder);
  if (targets.length === 0) return [];
  // Most projects have an .editorconfig, and few obey it. So only CI shows that the format is enforced.
  const format = (await folder.ciSteps())
    .flatMap(({ script }) => simpleCommands(script))
    .find(({ text }) => /^dotnet format [\w\s./-]*$/.test(text) && text.includes('--verify-no-changes'));
  const part = format?.words.find((word) => /^(?:whitespace|style|analyzers)$/.test(word));
  return checksThatApply([
    ['format', forEach(targets, `format ${part ? `${part} ` : ''}--verify-no-changes`), !!format],
    // `dotnet test` builds only the projects that the tests use.
    ['build', forEach(targets, 'build'), true],
  ]);
}

/** NuGet fails if it cannot create the user's missing settings file. It may create a temporary file instead. */
function nugetSettingsFolder(): StateFolder[] {
  if (existsSync(inHome('.nuget/NuGet/NuGet.Config'))) return [];
  return [{ path: '.nuget', state: /^packages$/, loaded: ['plugins/'], perSession: ['NuGet'] }];
}

export const dotnet: Toolchain = {
  manifests: ['*.sln', '*.slnx', '*.csproj', '*.fsproj', '*.vbproj'],
  async setup(folder) {
    const targets = await targetsOf(folder);
    if (targets.length === 0) return [];
    const projects = (await Promise.all(targets.map((target) => projectsIn(folder, target)))).flat();
    const locks = projects.map((project) => posix.join(project, '../packages.lock.json'));
    const shared = [folder.at('src'), ...folder.upwards()].flatMap((one) =>
      filesIn(one, '', SHARED_SETTINGS).map(one.fromRoot),
    );
    const requires = { program: 'dotnet', install: 'Install the .NET SDK.' };
    const step = (command: string, inputs: string[]) => ({
      command,
      folder: folder.path,
      inputs,
      produces: null,
      requires,
    });
    const tools = ['.config/dotnet-tools.json', 'dotnet-tools.json'].filter(folder.has).map(folder.fromRoot);
    return [
      ...(tools.length > 0 ? [step('dotnet tool restore', tools)] : []),
      step(forEach(targets, 'restore'), [
        ...[...targets, ...projects, ...locks].map(folder.fromRoot),
        ...shared,
      ]),
    ];
  },
  test: testCommand,
  checks: otherChecks,
  covers: async (folder, path) =>
    (await targetsOf(folder)).some((target) => SOLUTION.test(target) || target.startsWith(`${path}/`)),
  async build(folder) {
    const targets = await targetsOf(folder);
    return targets.length > 0 ? forEach(targets, 'build') : null;
  },
  // MSBuild's nodes and the compiler servers keep the sandbox in which they started, and any build of the same
  // user can reach them. So none is started, and none of the user's is used.
  variables: () => ({
    MSBUILDDISABLENODEREUSE: '1',
    DOTNET_CLI_USE_MSBUILD_SERVER: '0',
    UseSharedCompilation: 'false',
    UseRazorBuildServer: 'false',
  }),
  sandbox: ({ xdgData }) => ({
    stores: { dotnet: ['.nuget/packages', join(xdgData, 'NuGet')] },
    stateFolders: {
      dotnet: [
        {
          path: '.dotnet',
          state: /[Ss]entinel|^(?:corefx|sdk-advertising|toolResolverCache|Telemetry\w*)$|\.dat$/,
          loaded: ['tools/'],
        },
        ...nugetSettingsFolder(),
      ],
    },
  }),
  guard: {
    tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.(?:cs|fs|vb)/],
    testFolders: [/[^/]+\.\w*Tests?(?:\.\w+)*|[^/]+\.Specs|\w*(?:Unit|Integration|Functional)Tests/],
    config: [
      /[^/]+\.(?:(?:cs|fs|vb)proj|sln[xf]?|runsettings)|Directory\.(?:Build|Solution)\.(?:props|targets|rsp)/,
      /(?:[^/]+\.)?(?:xunit\.runner|testconfig)\.json/,
    ],
  },
};
