// Set-up never writes to a Python environment of the user's, and checks use the one that set-up made.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { confinedMachine, SANDBOX_TOOL } from '../../support/confined.ts';

const PROJECT = {
  'wheel/extra.py': 'NAME = "installed"\n',
  'wheel/extra-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: extra\nVersion: 1\n',
  'wheel/extra-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'wheel/extra-1.dist-info/RECORD': '',
};

/** A user whose activated virtualenv has a test runner, and pip from Python's own bundled copy. */
function activated() {
  const machine = confinedMachine(PROJECT);
  const env = join(machine.home, 'env');
  const script = `python3 -m venv --without-pip env; cd env/lib/*/site-packages; pwd
    ../../../bin/python -m zipfile -e "$(python3 -c 'import ensurepip as e, glob; print((glob.glob(e.__path__[0] + "/_bundled/pip*") + glob.glob("/usr/share/python-wheels/pip*"))[0])')" .`;
  const site = execFileSync('sh', ['-ec', script], { cwd: machine.home, encoding: 'utf8' }).trim();
  machine.write({
    [`${site}/runner.py`]: 'def main():\n    import extra\n    print(extra.NAME)\n',
    [`${site}/runner-1.dist-info/entry_points.txt`]: '[console_scripts]\nrunner = runner:main\n',
    'env/bin/runner': `#!${env}/bin/python\nimport runner; runner.main()\n`,
    'env/bin/pip': `#!${env}/bin/python\nimport pip; pip.main()\n`,
  });
  return {
    ...machine,
    env,
    site,
    variables: {
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
      VIRTUAL_ENV: env,
      PATH: `${env}/bin:${process.env.PATH}`,
    },
  };
}

test.each([...new Set([null, SANDBOX_TOOL])])(
  'pip installs for the worktree alone, with the sandbox %s',
  async (tool) => {
    const { start, variables, site } = activated();
    const before = readdirSync(site);
    const { run } = await start(variables, { tool });
    const install =
      'cd wheel; python -m zipfile -c ../extra-1-py3-none-any.whl *; pip install --no-index ../*.whl';

    expect(run(install, 'setup')).toContain('Successfully installed extra-1');
    expect(run('runner')).toBe('installed');
    expect(readdirSync(site).filter((name) => name !== '__pycache__')).toEqual(before);
  },
);

test("Poetry and uv are led to the project's .venv, but only once set-up has made one", async () => {
  const { start, variables, env, work } = activated();
  const { run } = await start(
    { ...variables, CONDA_PREFIX: env, UV_PROJECT_ENVIRONMENT: env },
    { tool: null },
  );
  const look = 'echo "$VIRTUAL_ENV,$CONDA_PREFIX,$UV_PROJECT_ENVIRONMENT,$POETRY_VIRTUALENVS_IN_PROJECT"';

  expect(run(look, 'setup')).toBe(',,,true');
  expect(run(`${look}; command -v python`)).toBe(`${env},${env},${env},\n${env}/bin/python`);
  run('python -m venv --without-pip .venv', 'setup');
  expect(run(`${look}; command -v python`)).toBe(`,,,true\n${work}/.venv/bin/python`);
});
