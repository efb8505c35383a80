// Chooses the test runner of a Python project.
import type { ProjectFolder } from '../../folder.ts';
import { requirementsFilesIn } from './selection.ts';

const SETTINGS_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg', 'tox.ini', 'noxfile.py', 'Pipfile'];
const PYTEST_FILES = ['pytest.ini', '.pytest.ini', 'pytest.toml', 'conftest.py'];
const TEST_FILE = /^(?:test.*|.*_test)\.py$/;
/** Reading a file of a commit costs a git process, so only the first few tests are read. */
const SAMPLED_TESTS = 3;

const settingsFilesIn = (folder: ProjectFolder): string[] => [
  ...SETTINGS_FILES.filter(folder.has),
  ...requirementsFilesIn(folder).keys(),
];

const testsFolderOf = ({ has }: ProjectFolder): string | undefined => ['tests', 'test'].find(has);

function testFilesIn(folder: ProjectFolder): string[] {
  const tests = testsFolderOf(folder);
  const inFolder = tests ? folder.list(tests).filter((name) => TEST_FILE.test(name)) : [];
  return inFolder.length > 0
    ? inFolder.map((name) => `${tests}/${name}`)
    : folder.list().filter((name) => TEST_FILE.test(name));
}

/** This reads no file, so a project in another language costs nothing. */
export function mayBePython(folder: ProjectFolder): boolean {
  return (
    settingsFilesIn(folder).length > 0 ||
    [...PYTEST_FILES, 'manage.py', `${testsFolderOf(folder)}/conftest.py`].some(folder.has) ||
    testFilesIn(folder).length > 0
  );
}

/** Whether the folder belongs to a project in another language, which may use Python only for its docs or tools. */
export const hasOtherManifest = (folder: ProjectFolder): boolean =>
  ['package.json', 'go.mod', 'Cargo.toml', 'pom.xml', 'Gemfile', 'composer.json'].some(folder.has);

/** Returns `pytest`, or else the arguments with which Python runs the tests. */
export async function testRunnerOf(folder: ProjectFolder, automation: string): Promise<string | null> {
  const { has, read } = folder;
  const tests = testsFolderOf(folder);
  const settings = await Promise.all(settingsFilesIn(folder).map(read));
  const mentioned = (source: string): boolean =>
    /^[^#\n]*(?<![.\w]|flake8-)pytest|\[tool\.pytest/m.test(source);
  if (has('manage.py')) {
    // Without this plugin or a conftest.py, pytest does not set Django up.
    const hasPlugin = settings.some((source) => /pytest[-_]django/i.test(source));
    const isSetUp = hasPlugin || [...PYTEST_FILES, `${tests}/conftest.py`].some(has);
    return isSetUp ? 'pytest' : 'manage.py test';
  }
  if ([...PYTEST_FILES, `${tests}/conftest.py`].some(has) || settings.some(mentioned)) return 'pytest';

  const files = testFilesIn(folder);
  if (files.length === 0) return tests && settings.length > 0 && !hasOtherManifest(folder) ? 'pytest' : null;
  const sources = await Promise.all(files.slice(0, SAMPLED_TESTS).map(read));
  const needsPytest = sources.some((source) =>
    /^(?:(?:async )?def test|class Test\w*:|\w+ pytest\b)/m.test(source),
  );
  if (needsPytest || mentioned(automation)) return 'pytest';
  if (!sources.some((source) => /unittest|TestCase/.test(source)))
    return settings.length > 0 ? 'pytest' : null;
  // Discovery enters only the folders that are packages, and by default reads only test*.py.
  const inPlainFolder = files[0]?.includes('/') && !has(`${tests}/__init__.py`);
  const options = [
    ...(inPlainFolder ? [`-s ${tests}`] : []),
    ...(files.some((path) => /(?:^|\/)test[^/]*$/.test(path)) ? [] : ["-p '*_test.py'"]),
  ];
  return ['-m unittest', ...(options.length > 0 ? ['discover', ...options] : [])].join(' ');
}
