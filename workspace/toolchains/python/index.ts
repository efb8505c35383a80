import { join } from 'node:path';
import type { ProjectFolder } from '../folder.ts';
import { movedBy, type Toolchain } from '../toolchain.ts';
import { pythonChecks } from './checks.ts';

const LOCKFILES = [
  { name: 'uv.lock', tool: 'uv', command: 'uv sync --frozen', produces: '.venv' },
  { name: 'poetry.lock', tool: 'poetry', command: 'poetry install', produces: null },
];

function lockfileFor(folder: ProjectFolder) {
  return folder
    .upwards()
    .flatMap((root) => LOCKFILES.filter(({ name }) => root.has(name)).map((lock) => ({ ...lock, root })))[0];
}

async function testCommand(folder: ProjectFolder): Promise<string | null> {
  const { has, read } = folder;
  const pythonRunner = lockfileFor(folder)?.tool;
  const python = [
    'pyproject.toml',
    'setup.py',
    'setup.cfg',
    'tox.ini',
    'pytest.ini',
    'conftest.py',
    'requirements.txt',
    'requirements-dev.txt',
  ].filter(has);
  const tests = ['tests', 'test'].find(has);
  const usesPytest =
    ['pytest.ini', 'conftest.py', `${tests}/conftest.py`].some(has) ||
    (await Promise.all(python.map(read))).some((text) => text.includes('pytest'));
  if (!usesPytest && !(tests && python.length > 0)) return null;
  if (pythonRunner) return `${pythonRunner} run pytest`;
  // PYTHONPATH lets the tests import a package under src/ that is not installed.
  return `${has('src') ? 'PYTHONPATH=src ' : ''}python3 -m pytest`;
}

export const python: Toolchain = {
  manifests: ['pyproject.toml', 'setup.py'],
  setup(folder) {
    const lock = lockfileFor(folder);
    if (!lock) return [];
    const { command, root, name, produces } = lock;
    return [{ command, folder: root.path, inputs: [root.fromRoot(name)], produces }];
  },
  test: testCommand,
  checks: (folder) => pythonChecks(folder, lockfileFor(folder)?.tool),
  sandbox: ({ onMac, xdgCache, xdgData, nativeCache }) => ({
    caches: {
      pip: movedBy('PIP_CACHE_DIR', join(nativeCache, 'pip')),
      pipenv: movedBy('WORKON_HOME', join(xdgData, 'virtualenvs'), { '.': 1 }),
      poetry: movedBy('POETRY_CACHE_DIR', join(nativeCache, 'pypoetry'), { virtualenvs: 1 }),
      'pre-commit': movedBy('PRE_COMMIT_HOME', join(xdgCache, 'pre-commit'), { '.': 1 }),
      uv: movedBy('UV_CACHE_DIR', join(xdgCache, 'uv')),
      'pdm-logs': movedBy('PDM_LOG_DIR', onMac ? 'Library/Logs/pdm' : '.local/state/pdm/log'),
      'uv-python': movedBy('UV_PYTHON_INSTALL_DIR', join(xdgData, 'uv/python'), { '.': 2 }),
      'uv-tools': movedBy('UV_TOOL_DIR', join(xdgData, 'uv/tools')),
      huggingface: movedBy('HF_HOME', join(xdgCache, 'huggingface'), { hub: 1 }),
    },
    xdgCaches: ['PIPENV_CACHE_DIR', 'PDM_CACHE_DIR'],
  }),
  guard: {
    tests: [/test_[^/]*\.py|[^/]*_(?:test|spec)\.py|tests\.py/],
    config: [
      /conftest\.py|(?:site|user)customize\.py|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|noxfile\.py/,
      /\.coveragerc|pyproject\.toml/,
      // `python -m` would import such a file instead of the real test runner.
      /(?:_?pytest|unittest)(?:\.py|\/__(?:init|main)__\.py)/,
    ],
  },
};
