import { expect, test } from 'vitest';
import { BUILD_SYSTEM, packageIndex, SOURCES, snapshotOf, UNREACHABLE, userWith } from './python-support.ts';
import { openProject } from './support.ts';

const pyproject = (dependencies = '"runtime"', forTests = '"helper"') => `${BUILD_SYSTEM}[project]
name = "app"
dynamic = ["version"]
dependencies = [${dependencies}]
[project.optional-dependencies]
test = [${forTests}]
docs = ["absent"]
`;
const PROJECT = { ...SOURCES, 'pyproject.toml': pyproject() };
const PASSED = { exitCode: 0, tests: [expect.stringMatching(/^passed: .*test_value/)] };

test("pip installs the project with its test extra, and follows a task's changes to the dependencies", async () => {
  const project = await openProject(PROJECT, { env: userWith(`file://${packageIndex()}`) });
  const usesAdded = { 'src/other.py': 'import added\n' };

  expect(project.setup).toEqual(["pip install -e '.[test]'"]);
  expect(await project.test()).toMatchObject(PASSED);
  expect(
    await project.test({ ...usesAdded, 'pyproject.toml': pyproject('"runtime", "added"') }),
  ).toMatchObject(PASSED);
  expect((await project.test({ 'pyproject.toml': pyproject() })).output).toContain("No module named 'added'");
  await expect(project.test({ 'pyproject.toml': pyproject('"absent"') })).rejects.toThrow(
    /No matching distribution found for absent.*Not installed: absent.*setup = ""/s,
  );
});

test('set-up continues without a package for development only if the code does not import it', async () => {
  const files = { ...PROJECT, 'pyproject.toml': pyproject('"runtime"', '"helper", "python-absent"') };
  const project = await openProject(
    { ...files, 'docs/conf.py': 'import absent\n' },
    { env: userWith(`file://${packageIndex()}`) },
  );

  expect(await project.test()).toMatchObject(PASSED);

  const importing = await openProject(
    { ...files, 'tests/conftest.py': 'from absent import fixture\n' },
    { env: userWith(`file://${packageIndex()}`) },
  );
  await expect(importing.test()).rejects.toThrow(/Not installed: .*python-absent/);
});

test('requirements files are installed where the Makefile expects them, and leave nothing in the candidate', async () => {
  const project = await openProject(
    {
      ...PROJECT,
      'requirements/base.txt': '-e .\n',
      'requirements/dev.txt': '-r base.txt\nhelper==1.0  # for the tests\npre-commit\n',
      Makefile: 'test:\n\tvenv/bin/python -m unittest discover -s tests\n',
    },
    { env: userWith(`file://${packageIndex()}`), sandbox: 'off' },
  );

  expect(await project.build('make test && pip install added && python -c "import added"')).toMatchObject({
    exitCode: 0,
    changed: [],
  });
});

test('a project that declares nothing is tested with the packages of a venv that is not activated', async () => {
  const project = await openProject(
    {
      'test_app.py': SOURCES['tests/test_app.py'].replace(', other', ''),
      'app.py': 'VALUE = 1\n',
      '.ralph.toml': '[defaults]\nverify = "runner"\n',
    },
    {
      env: userWith(UNREACHABLE),
      prepare: `python3 -m venv --without-pip venv
        printf '#!/bin/sh\\nexec python -m unittest' >venv/bin/runner; chmod +x venv/bin/runner
        cd venv/lib/*/site-packages; touch helper.py`,
    },
  );

  expect(project.setup).toEqual([]);
  expect(await project.test()).toMatchObject(PASSED);
});

test.each([
  ['an editable install of the project', '-e .[test]', undefined],
  ['only the dependencies', 'runtime helper', 'off'],
])('offline, a .venv that is not activated is enough if it has %s', async (_, packages, sandbox) => {
  const project = await openProject(
    { ...PROJECT, '.gitignore': '.venv/\n*.egg-info/\n' },
    {
      env: userWith(UNREACHABLE),
      sandbox,
      prepare: `python3 -m venv --without-pip .venv
        python3 -m pip --python .venv/bin/python install -q --index-url 'file://${packageIndex()}' ${packages}`,
    },
  );
  const before = project.sh(snapshotOf('.venv'));

  expect(await project.test()).toMatchObject(PASSED);
  const agent = await project.build(`rm src/other.py; PYTHONPATH=lib .venv/bin/python -c '
import app, os
print(os.path.relpath(app.__file__))
import other'`);
  expect(agent.output).toMatch(/^src\/app\/__init__.py$/m);
  expect(agent.output).toContain("No module named 'other'");
  expect(agent.changed).toEqual(['src/other.py']);
  expect(project.sh(snapshotOf('.venv'))).toBe(before);
});
