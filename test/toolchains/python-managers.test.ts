import { expect, test } from 'vitest';
import {
  BUILD_SYSTEM,
  changedValue,
  packageIndex,
  SOURCES,
  snapshotOf,
  UNREACHABLE,
  userWith,
} from './python-support.ts';
import { isMissing, openProject } from './support.ts';

const PASSED = { exitCode: 0, tests: [expect.stringMatching(/^passed: .*test_value/)] };
const UV_PROJECT = {
  ...SOURCES,
  'pyproject.toml': `${BUILD_SYSTEM}[project]
name = "app"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["runtime"]
[project.optional-dependencies]
test = ["helper"]
[tool.uv]
`,
};
const uvIsMissing = isMissing('command -v uv');
const commit = (file) => `git add ${file} && git commit -qm lock`;

test.skipIf(uvIsMissing)(
  'uv installs the test extra, also after an agent has synced without it',
  async () => {
    const project = await openProject(UV_PROJECT, {
      env: userWith(`file://${packageIndex()}`, 'uv'),
      prepare: `uv lock -q && ${commit('uv.lock')}`,
    });

    expect(project.setup).toEqual(['uv sync --frozen --extra test']);
    expect(await project.test()).toMatchObject({ ...PASSED, rewrites: [] });
    expect(await project.build(`uv sync && uv add added && ${project.checks[0]}`)).toMatchObject({
      exitCode: 0,
      changed: ['pyproject.toml', 'uv.lock'],
    });
  },
);

test.skipIf(uvIsMissing)('without uv.lock, no lockfile reaches the candidate or goes stale', async () => {
  const project = await openProject(UV_PROJECT, { env: userWith(`file://${packageIndex()}`, 'uv') });
  const withAdded = {
    'pyproject.toml': UV_PROJECT['pyproject.toml'].replace('"runtime"', '"runtime", "added"'),
    'src/other.py': 'import added\n',
  };

  expect(await project.build('uv run python -c "import app"')).toMatchObject({ exitCode: 0, changed: [] });
  expect(await project.test()).toMatchObject(PASSED);
  expect(await project.test(withAdded)).toMatchObject(PASSED);
});

test.skipIf(uvIsMissing)("offline, a uv project uses the packages in the user's .venv", async () => {
  const index = `file://${packageIndex()}`;
  const project = await openProject(
    { ...UV_PROJECT, '.gitignore': '*.egg-info/\n' },
    {
      env: userWith(UNREACHABLE, 'uv'),
      prepare: `UV_DEFAULT_INDEX='${index}' uv sync -q --extra test
        sed -e 's|registry = "[^"]*"|registry = "${UNREACHABLE}"|' -e 's|{ path = "[^"]*/|{ url = "${UNREACHABLE}/|' uv.lock >lock
        mv lock uv.lock && ${commit('uv.lock')}`,
    },
  );

  expect(await project.test()).toMatchObject({ ...PASSED, rewrites: [] });
  expect(await project.test(changedValue)).toMatchObject({ exitCode: 1 });
});

test.skipIf(uvIsMissing)("`uv run` does not rewrite a lockfile for the user's own index", async () => {
  const project = await openProject(UV_PROJECT, {
    env: userWith(`file://${packageIndex()}`, 'uv'),
    prepare: `UV_DEFAULT_INDEX='file://${packageIndex()}' uv lock -q && ${commit('uv.lock')}`,
  });

  expect(await project.build(project.checks[0])).toMatchObject({ exitCode: 0, changed: [] });
});

test.skipIf(isMissing('command -v poetry'))(
  'Poetry installs an optional test group, and leaves the activated environment alone',
  async () => {
    const index = packageIndex();
    const wheel = (name) => `${name} = { path = "${name}-1.0-py3-none-any.whl" }`;
    const pyproject = `[tool.poetry]
name = "app"
version = "1.0"
description = ""
authors = []
packages = [{ include = "app", from = "src" }]
[tool.poetry.dependencies]
python = "^3.11"
${wheel('runtime')}
[tool.poetry.group.test]
optional = true
[tool.poetry.group.test.dependencies]
${wheel('helper')}
`;
    const variables = userWith(UNREACHABLE, 'poetry');
    const project = await openProject(
      { ...SOURCES, 'pyproject.toml': pyproject },
      {
        env: ({ home }) => ({
          ...variables,
          VIRTUAL_ENV: `${home}/env`,
          PATH: `${home}/env/bin:${variables.PATH}`,
        }),
        sandbox: 'off',
        prepare: `python3 -m venv --without-pip ~/env && cp '${index}'/*/*.whl . && poetry lock -q && ${commit('.')}`,
      },
    );
    const before = project.sh(snapshotOf(`${project.home}/env`));

    expect(project.setup).toEqual(['poetry install --with test']);
    expect(await project.test()).toMatchObject(PASSED);
    expect(project.sh(snapshotOf(`${project.home}/env`))).toBe(before);
  },
);
