import { join } from 'node:path';
import { movedBy, type Toolchain } from '../../toolchain.ts';
import { pythonChecks } from './checks.ts';
import { readPythonProject, runPrefix, testCommand } from './project.ts';
import { pythonSetup } from './setup.ts';

export const python: Toolchain = {
  manifests: ['pyproject.toml', 'setup.py', 'Pipfile', 'manage.py'],
  partManifests: ['requirements.txt'],
  activation: 'export PATH="$PWD/.venv/bin:$PATH"',
  async setup(folder) {
    const project = await readPythonProject(folder);
    return project ? pythonSetup(project) : [];
  },
  async test(folder) {
    const project = await readPythonProject(folder);
    return project ? testCommand(project) : null;
  },
  async checks(folder) {
    const project = await readPythonProject(folder);
    return pythonChecks(folder, project ? runPrefix(project) : '');
  },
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
