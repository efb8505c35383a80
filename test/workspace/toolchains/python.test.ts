import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { detectCheck, detectSetup } from '../../../workspace/toolchains/detect.ts';

function filesOf(texts) {
  const paths = new Set(
    Object.keys(texts).flatMap((path) =>
      path.split('/').map((_, depth, parts) => parts.slice(0, depth + 1).join('/')),
    ),
  );
  return {
    has: (path) => paths.has(path),
    read: async (path) => texts[path],
    list: (folder) => [...paths].filter((path) => posix.dirname(path) === (folder || '.')),
  };
}

const PROJECT = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "a"\nversion = "1"\n';
const POETRY = '[tool.poetry]\nname = "a"\n[tool.poetry.dependencies]\npython = "^3.9"\n';
const EXTRAS = '[project.optional-dependencies]\n';
const UNITTEST = 'import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n';
const PYTEST = 'python3 -m pytest';
const ci = (command) => ({
  '.github/workflows/ci.yml': `on: push\njobs:\n  test:\n    steps:\n      - run: ${command}\n`,
});

test.each([
  [
    'requirements files',
    {
      'requirements.txt': 'a',
      'requirements-dev.txt': 'pytest',
      'requirements-docs.txt': 'b',
      'src/a.py': '',
    },
    'pip install -r requirements.txt -r requirements-dev.txt',
    `PYTHONPATH=src ${PYTEST}`,
  ],
  [
    'a folder of requirements files',
    { 'requirements/base.txt': 'a', 'requirements/prod.txt': 'b', 'requirements/ci.txt': 'pytest' },
    'pip install -r requirements/base.txt -r requirements/ci.txt',
    PYTEST,
  ],
  [
    'an undeclared pytest',
    { 'requirements.txt': 'a', 'tests/test_a.py': 'def test_a(): pass' },
    'pip install -r requirements.txt pytest',
    PYTEST,
  ],
  [
    'a pytest plugin that only CI installs',
    { 'requirements.txt': 'pytest', ...ci('pip install -r requirements.txt pytest-cov') },
    'pip install -r requirements.txt pytest-cov',
    PYTEST,
  ],
  [
    'extras with usual names, and one that CI installs',
    {
      'pyproject.toml': `${PROJECT}${EXTRAS}testing = ["pytest"]\nlint = ["ruff"]\nyaml = ["y"]\nxml = ["x"]\ndocs = ["s"]`,
      ...ci('pip install -e ".[yaml,docs]"'),
    },
    "pip install -e '.[testing,lint,yaml]'",
    PYTEST,
  ],
  [
    'an unusual extra with pytest',
    { 'pyproject.toml': `${PROJECT}${EXTRAS}contrib = ["pytest"]` },
    "pip install -e '.[contrib]'",
    PYTEST,
  ],
  [
    'dependency groups',
    { 'pyproject.toml': `${PROJECT}[dependency-groups]\ndev = [{ include-group = "x" }]\nx = ["pytest"]` },
    'pip install -e . --group dev',
    PYTEST,
  ],
  [
    'extras in setup.py',
    { 'setup.py': 'from setuptools import setup\nsetup(extras_require={"tests": ["pytest"], "x": []})' },
    "pip install -e '.[tests]'",
    PYTEST,
  ],
  [
    'extras in setup.cfg',
    {
      'setup.cfg': '[metadata]\nname = a\n[options.extras_require]\ndev =\n    pytest\nx = b\n',
      'setup.py': '',
    },
    "pip install -e '.[dev]'",
    PYTEST,
  ],
  [
    "tox's dependencies",
    { 'pyproject.toml': PROJECT, 'tox.ini': '[testenv]\ndeps =\n  pytest-cov\n  py38: old\n' },
    'pip install -e . pytest-cov pytest',
    PYTEST,
  ],
  [
    "tox's dependencies for a linter that is one of the checks",
    {
      'pyproject.toml': PROJECT,
      'tox.ini':
        '[flake8]\n[testenv]\ndeps = pytest\n[testenv:lint]\ndeps =\n  flake8\n  flake8-bugbear\ncommands = flake8\n[testenv:docs]\ndeps = sphinx\ncommands = sphinx-build',
    },
    'pip install -e . pytest flake8 flake8-bugbear',
    PYTEST,
  ],
  [
    'no requirements file of a script that CI runs',
    {
      'pyproject.toml': PROJECT,
      'scripts/requirements.txt': 'b',
      'tests/test_a.py': UNITTEST,
      ...ci('pip install -r scripts/requirements.txt'),
    },
    'pip install -e .',
    'python3 -m unittest discover -s tests',
  ],
  ['unittest alone', { 'tests/test_a.py': UNITTEST }, undefined, 'python3 -m unittest discover -s tests'],
  [
    'unittest in a package',
    { 'pyproject.toml': PROJECT, 'tests/__init__.py': '', 'tests/test_a.py': UNITTEST },
    'pip install -e .',
    'python3 -m unittest',
  ],
  [
    'Django',
    { 'manage.py': '', 'requirements.txt': 'django' },
    'pip install -r requirements.txt',
    'python3 manage.py test',
  ],
  [
    'Django with pytest',
    { 'manage.py': '', 'requirements.txt': 'pytest-django' },
    'pip install -r requirements.txt',
    PYTEST,
  ],
  [
    "uv's default groups and conflicts",
    {
      'uv.lock': '',
      'pyproject.toml': `${PROJECT}${EXTRAS}one = ["a"]\ntwo = ["b"]\n[dependency-groups]\ntest = ["pytest"]\nlint = ["ruff"]
[tool.uv]\ndefault-groups = ["lint"]\nconflicts = [[{ extra = "one" }, { extra = "two" }]]`,
      ...ci('uv sync --all-extras'),
    },
    'uv sync --frozen --extra one --group test',
    'uv run --extra one --group test pytest',
  ],
  [
    'an application that uv does not install',
    { 'uv.lock': '', 'pyproject.toml': '[project]\nname = "a"\n[dependency-groups]\ndev = ["pytest"]' },
    'uv sync --frozen',
    'uv run python -m pytest',
  ],
  [
    'uv without a lockfile',
    { 'pyproject.toml': `${PROJECT}[tool.uv]\ndev-dependencies = ["pytest"]` },
    'uv sync',
    PYTEST,
  ],
  [
    "Poetry's optional groups and extras",
    {
      'poetry.lock': '',
      'a/__init__.py': '',
      'pyproject.toml': `${POETRY}[tool.poetry.extras]\ntest = ["b"]
[tool.poetry.group.dev]\noptional = true\ndependencies = { pytest = "*" }
[tool.poetry.group.docs]\noptional = true\ndependencies = { sphinx = "*" }`,
    },
    'poetry install --extras test --with dev',
    'poetry run pytest',
  ],
  [
    'an application that Poetry cannot install',
    { 'poetry.lock': '', 'pyproject.toml': `${POETRY}pytest = "*"` },
    'poetry install',
    'poetry run python -m pytest',
  ],
  [
    'Poetry without a lockfile',
    { 'pyproject.toml': `${POETRY}pytest = "*"`, ...ci('poetry install --no-root') },
    'poetry install --no-root',
    PYTEST,
  ],
  ['PDM', { 'pdm.lock': '', 'pyproject.toml': PROJECT, 'conftest.py': '' }, 'pdm sync', PYTEST],
  ['Pipenv', { 'Pipfile.lock': '', Pipfile: '[dev-packages]\npytest = "*"' }, 'pipenv sync --dev', PYTEST],
  [
    'a JavaScript project that uses Python for its docs',
    { 'package.json': '{}', 'requirements.txt': 'mkdocs', 'test/a.js': '' },
    undefined,
    null,
  ],
])('%s', async (_, texts, setup, check) => {
  const files = filesOf(texts);

  expect((await detectSetup(files, '')).map(({ command }) => command)).toEqual(setup ? [setup] : []);
  expect(await detectCheck(files, '')).toBe(check);
});

test('a member of a uv workspace is installed from the root, with the other members', async () => {
  const files = filesOf({
    'uv.lock': '',
    'pyproject.toml': '[tool.uv.workspace]\nmembers = ["packages/*"]',
    'packages/a/pyproject.toml': `${PROJECT}${EXTRAS}test = ["pytest"]`,
    'packages/b/pyproject.toml': PROJECT,
  });

  expect(await detectCheck(files, 'packages/a')).toBe('uv run --extra test pytest');
  expect(await detectSetup(files, 'packages/a')).toMatchObject([
    {
      command: 'uv sync --frozen --all-packages --extra test',
      folder: '',
      inputs: expect.arrayContaining(['uv.lock', 'packages/b/pyproject.toml']),
    },
  ]);
});

test('set-up runs again when an included file of requirements or constraints changes', async () => {
  const files = filesOf({ 'requirements.txt': '-r deps/all.in', 'deps/all.in': '-c pins.txt\na' });

  expect((await detectSetup(files, ''))[0].inputs).toEqual(
    expect.arrayContaining(['requirements.txt', 'deps/all.in', 'deps/pins.txt']),
  );
});
