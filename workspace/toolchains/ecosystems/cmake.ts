import { simpleCommands } from '../../config/checks/shell.ts';
import type { ProjectFolder } from '../folder.ts';
import type { Toolchain } from '../toolchain.ts';

const MANIFEST = 'CMakeLists.txt';
/** Another ecosystem's project may use CMake only to compile an extension. */
const OTHER_MANIFESTS = ['package.json', 'Cargo.toml', 'go.mod', 'setup.py', 'pom.xml', 'Gemfile'];
const ENABLES_TESTS = /^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\s*\))/im;
/** An option such as BUILD_TESTS or DEMO_ENABLE_TESTING, and not one such as DEMO_CUDA_TESTS. */
const TESTS_OPTION =
  /^(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_|(?!NO_|SKIP_|DISABLE_)[A-Z\d]+_)?(?:UNIT_?)?TEST(?:S|ING)?$/i;

interface CmakeProject {
  buildFolder: string;
  configure: string;
  /** The folder, below the build folder, in which CTest finds the tests. */
  testFolder: string;
}

/** The options that turn the tests on, unless they are on already. */
function testOptions(manifest: string): string[] {
  const options = [...manifest.matchAll(/^\s*option\s*\(\s*(\w+)\s+(?:"[^"]*"\s*)?([^)\s]*)/gim)];
  // A project may test a variable that it does not declare as an option.
  const conditions = [...manifest.matchAll(/^\s*if\s*\(\s*(\w+)\s*\)/gim)];
  const isOn = (name: string): boolean =>
    options.some(([, one, value = '']) => one === name && /^(?:ON|TRUE|YES|1)$/i.test(value));
  const names = new Set([...options, ...conditions].map(([, name = '']) => name));
  return [...names].filter((name) => TESTS_OPTION.test(name) && !isOn(name)).map((name) => `-D${name}=ON`);
}

/** A Makefile's tests come first, unless CI runs CMake itself. */
async function prefersMake({ makeRules, ciSteps }: ProjectFolder): Promise<boolean> {
  if (!makeRules.has('test') && !makeRules.has('check')) return false;
  const commands = (await ciSteps()).flatMap(({ script }) => simpleCommands(script));
  return !commands.some(({ words }) => words[0] === 'cmake');
}

async function readCmakeProject(folder: ProjectFolder): Promise<CmakeProject | undefined> {
  const { has, read } = folder;
  if (!has(MANIFEST) || OTHER_MANIFESTS.some(has) || (await prefersMake(folder))) return undefined;
  if (/^\[project\]/m.test(await read('pyproject.toml'))) return undefined;
  // Some projects keep scripts in build/.
  const buildFolder = has('build') && !has('build/CMakeCache.txt') ? 'cmake-build-tests' : 'build';
  const configure = [`cmake -S . -B ${buildFolder}`, ...testOptions(await read(MANIFEST))].join(' ');
  for (const path of ['', '/tests', '/test'])
    if (ENABLES_TESTS.test(await read(`.${path}/${MANIFEST}`)))
      return { buildFolder, configure, testFolder: buildFolder + path };
  return undefined;
}

const buildCommand = ({ configure, buildFolder }: CmakeProject): string =>
  `${configure} && cmake --build ${buildFolder} --parallel 4`;

export const cmake: Toolchain = {
  // Every subfolder of a CMake project has a CMakeLists.txt, so that file does not make a folder a project.
  manifests: [],
  runsOtherTools: true,
  async setup(folder) {
    const project = await readCmakeProject(folder);
    if (!project) return [];
    return [
      {
        // Configuring finds a missing compiler or library before an agent is paid.
        command: project.configure,
        folder: folder.path,
        inputs: [folder.fromRoot(MANIFEST)],
        produces: null,
        outputs: [`${folder.fromRoot(project.buildFolder)}/`],
        requires: { program: 'cmake', install: 'Install CMake 3.20 or later.' },
      },
    ];
  },
  async test(folder) {
    const project = await readCmakeProject(folder);
    if (!project) return null;
    return `${buildCommand(project)} && ctest --test-dir ${project.testFolder} --output-on-failure --no-tests=error`;
  },
  async build(folder) {
    const project = await readCmakeProject(folder);
    return project ? buildCommand(project) : null;
  },
};
