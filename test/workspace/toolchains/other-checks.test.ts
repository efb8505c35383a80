import { posix } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeChecks } from '../../../client/api/preflight/checks.ts';
import { uncoveredCiSteps } from '../../../workspace/config/checks/ci-coverage.ts';
import { filesAround } from '../../../workspace/git/project-files.ts';
import { detectCheck, detectOtherChecks } from '../../../workspace/toolchains/detect.ts';
import { manifestWarning } from '../../../workspace/toolchains/ecosystems/python/manifest-check.ts';
import { openFolder } from '../../../workspace/toolchains/folder.ts';
import { scratchRepository } from '../../support/repository.ts';

const filesOf = (texts) => ({
  has: (path) => path in texts,
  read: async (path) => texts[path],
  list: (folder) => Object.keys(texts).filter((path) => posix.dirname(path) === (folder || '.')),
});
const withScripts = (scripts, others = {}) => ({ 'package.json': JSON.stringify({ scripts }), ...others });
const workflow = (steps, on = '[push]') => ({
  '.github/workflows/ci.yml': `on: ${on}\njobs:\n  main:\n    steps: ${JSON.stringify(steps.map((step) => (step.run ? step : { run: step })))}`,
});
const chosen = async (texts) =>
  (await detectOtherChecks(filesOf(texts), '')).map(({ kind, command }) => `${kind}: ${command}`);

describe('checks beside the tests', () => {
  test.each([
    [
      'a Prettier script that only prints, as a check',
      withScripts({ test: 'jest', format: 'prettier .' }),
      ['format: npx --no-install prettier . --check'],
    ],
    [
      'scripts under their usual names, in the order in which they run',
      withScripts({
        test: 'jest',
        build: 'tsc',
        'check-types': 'tsc --noEmit',
        lint: 'eslint .',
        'format:check': 'prettier -c .',
      }),
      [
        'format: npm run format:check',
        'lint: npm run lint',
        'typecheck: npm run check-types',
        'build: npm run build',
      ],
    ],
    [
      'no `make check` that runs the tests of a CMake project again',
      {
        'CMakeLists.txt': 'enable_testing()',
        Makefile: 'check: unit\n\t./unit\n',
        ...workflow(['cmake -B out']),
      },
      [],
    ],
    [
      'Python linters that leave submodules out',
      {
        'pyproject.toml': '[tool.ruff.format]\n[tool.flake8]',
        '.gitmodules': '[submodule "a"]\n\tpath = tests/cases\n[submodule "b"]\n\tpath = lib\n',
      },
      [
        `format: ruff format --check --config "extend-exclude=['tests/cases','lib']" .`,
        `lint: ruff check --no-fix --config "extend-exclude=['tests/cases','lib']" .`,
        'lint: flake8 --extend-exclude=.venv,venv,tests/cases,lib',
      ],
    ],
    [
      'black without submodules',
      {
        'pyproject.toml': '[tool.black]\n[tool.other]\nextend-exclude = "a"',
        '.gitmodules': 'path = lib/a.b\npath = c',
      },
      ["format: black --check --extend-exclude '^/(lib/a\\.b|c)/' ."],
    ],
    [
      "black without submodules, and with the project's own exclusions",
      { 'pyproject.toml': '[tool.black]\nextend-exclude = "a"', '.gitmodules': 'path = lib' },
      ["format: black --check --force-exclude '^/(lib)/' ."],
    ],
    [
      'the checking form of a script that writes',
      withScripts(
        { format: 'prettier --write "src/**"', lint: 'eslint --fix src' },
        { 'pnpm-lock.yaml': '' },
      ),
      ['format: pnpm exec prettier --check "src/**"', 'lint: pnpm exec eslint src'],
    ],
    [
      'no script that writes in other ways',
      withScripts({ format: 'node tidy.js', lint: 'run-s lint:*', 'lint:a': 'xo --fix' }),
      [],
    ],
    [
      'a "format" script that only checks',
      withScripts({ format: 'prettier --check .' }),
      ['format: npm run format'],
    ],
    [
      'nothing that pretest or the test script runs',
      withScripts({
        pretest: 'npm run -s lint',
        test: 'tsc --noEmit && jest',
        lint: 'eslint .',
        typecheck: 'tsc --noEmit',
        build: 'tsc',
      }),
      ['build: npm run build'],
    ],
    [
      "nothing that pnpm's pattern runs",
      withScripts({ test: 'pnpm run "/^test:/"', 'test:lint': 'eslint .', 'test:spec': 'vitest' }),
      [],
    ],
    [
      'no "check" script that repeats the tests',
      withScripts({ test: 'jest', lint: 'xo', check: 'npm run lint && npm test' }),
      ['lint: npm run lint'],
    ],
    [
      'a "check" script in place of its parts',
      withScripts({ test: 'jest', lint: 'xo', check: 'npm run lint && svelte-check' }),
      ['typecheck: npm run check'],
    ],
    [
      'one run of a tool that formats and lints',
      withScripts({ format: 'biome check --write', lint: 'biome check --error-on-warnings' }),
      ['lint: npm run lint'],
    ],
    ['no script that only prints', withScripts({ lint: 'echo "no linter"' }), []],
    ['a script that only searches', withScripts({ lint: '! grep -r TODO src' }), ['lint: npm run lint']],
    [
      'Makefile targets, with variables and prerequisites followed',
      {
        Makefile:
          'PY ?= python3\ntest: lint\n\t$(PY) -m pytest\nlint:\n\t@ruff check .\nfmt:\n\t$(PY) -m black .\ntypecheck:\n\t$(PY) -m mypy a\nbuild: deps\n\tcc a.c\ndeps:\n\t$(PY) -m pip install x',
        'mypy.ini': '[mypy]',
        'ruff.toml': '',
      },
      ['typecheck: make typecheck'],
    ],
    [
      'the Python tools that the project configures',
      { 'pyproject.toml': '[tool.ruff.format]\n[tool.mypy]\nfiles = ["a"]\n[tool.pyright]', 'uv.lock': '' },
      [
        'format: uv run ruff format --check .',
        'lint: uv run ruff check --no-fix .',
        'typecheck: uv run mypy',
        'typecheck: uv run pyright',
      ],
    ],
    [
      'black, flake8 and mypy',
      { 'pyproject.toml': '[tool.black]', 'setup.cfg': '[flake8]\n[mypy]\nstrict = true', src: '' },
      ['format: black --check .', 'lint: flake8 --extend-exclude=.venv,venv', 'typecheck: mypy src'],
    ],
    ['no Python tool that is not configured', { 'pyproject.toml': '[project]' }, []],
    [
      "Go's tools, unless the Makefile runs them",
      { 'go.mod': '', Makefile: 'vet:\n\tgo vet ./...\nfmt:\n\tgofmt -s -w .' },
      [
        expect.stringMatching(/^format: .*gofmt -l \./),
        'lint: make vet',
        'build: go build -buildvcs=false -o /dev/null ./...',
      ],
    ],
    ['rustfmt alone', { 'Cargo.toml': '[package]' }, ['format: cargo fmt --all --check']],
    [
      "CI's clippy command, and the members of a workspace",
      {
        'Cargo.toml': '[package]\n[workspace]\nmembers = ["a"]\ndefault-members = ["."]',
        ...workflow(['cargo clippy -- -D warnings']),
      },
      [
        'format: cargo fmt --all --check',
        'lint: cargo clippy -- -D warnings',
        'build: cargo build --workspace',
      ],
    ],
  ])('%s', async (_, texts, expected) => {
    expect(await chosen(texts)).toEqual(expected);
  });

  test.each([
    'tsc -w',
    'rollup -c --watch',
    'vite',
    'webpack serve',
    'npm ci && tsc',
    'yarn && tsc',
    'tsc && npm publish',
    'next build && prisma migrate deploy',
    'tsc && npm run upload',
    'tsc && node scripts/deploy.js',
    'docker build .',
    'sh scripts/all.sh',
  ])('the build script `%s` is not chosen', async (build) => {
    const scripts = { build, upload: 'aws s3 cp dist s3://site' };

    expect(await chosen(withScripts(scripts, { 'scripts/all.sh': 'tsc\ngit push' }))).toEqual([]);
  });

  test.each([
    'vite build',
    'next build',
    'webpack --mode dev',
    'rimraf dist && tsc -b',
    'node scripts/build.js',
    'cmake -B out && cmake --build out',
  ])('the build script `%s` is chosen', async (build) => {
    expect(await chosen(withScripts({ build }))).toEqual(['build: npm run build']);
  });

  test.each(['type-tests', 'ts:check', 'typescript:check', 'compile:check'])(
    '`%s` is a type check',
    async (name) => {
      expect(await chosen(withScripts({ [name]: 'tsc --noEmit' }))).toEqual([`typecheck: npm run ${name}`]);
    },
  );

  test("a commit's short listing includes shell scripts and workflows", async () => {
    const { git } = scratchRepository({
      'app/package.json': JSON.stringify({ scripts: { test: './scripts/test', lint: 'xo' } }),
      'app/scripts/test': '#!/bin/sh\nxo\nava\n',
      'app/Cargo.toml': '',
      ...workflow(['cargo clippy']),
    });
    const checks = await detectOtherChecks(await filesAround(git, 'HEAD', 'app'), 'app');

    expect(checks.map(({ command }) => command)).toEqual(['cargo fmt --all --check', 'cargo clippy']);
  });
});

describe('CI steps that the checks do not cover', () => {
  const node = withScripts({
    test: 'vitest run',
    cover: 'vitest --coverage',
    e2e: 'vitest run --project e2e',
    lint: 'eslint .',
    fix: 'eslint --fix .',
  });

  test.each([
    [
      'steps that check something else',
      {
        ...node,
        ...workflow([
          'npm ci\nnpm run lint # style',
          'npm run cover',
          'npm run e2e',
          'npx playwright install',
          'npx knip',
          'npm run fix',
          'echo test > out',
          'npm publish',
          './scripts/check-docs.sh',
        ]),
      },
      ['npm run e2e', 'npx knip', './scripts/check-docs.sh'],
    ],
    [
      "no step that only measures the tests' coverage, or that runs Biome in its mode for CI",
      {
        ...withScripts({ test: 'mocha', lint: 'biome check .' }),
        ...workflow([
          'nyc --exclude test --reporter=text npm test',
          'c8 -r lcov --all npm test',
          'biome ci .',
        ]),
      },
      [],
    ],
    [
      "no step that runs some packages' script, if a check runs it in all packages",
      {
        ...withScripts({
          test: 'pnpm --recursive --no-bail run test',
          lint: 'pnpm --filter app lint',
          'test:lib': 'turbo run test --filter=lib',
        }),
        'pnpm-lock.yaml': '',
        ...workflow([
          'pnpm run test:lib',
          'pnpm -F lib test',
          'npx nx run-many -t test',
          'yarn workspace lib test',
          'npm test -w lib',
          'turbo run test e2e',
          'turbo run lint --filter=lib',
        ]),
      },
      ['turbo run test e2e', 'turbo run lint --filter=lib'],
    ],
    [
      'no step of a job that delivers',
      { ...node, '.github/workflows/ci.yml': 'on: push\njobs:\n  CD:\n    steps: [{ run: npm audit }]' },
      [],
    ],
    [
      'a check of the published package',
      { ...withScripts({ test: 'jest', size: 'size-limit' }), ...workflow(['npm run size', 'yarn attw']) },
      ['npm run size', 'yarn attw'],
    ],
    [
      'a step in a subfolder',
      { ...node, ...workflow([{ run: 'npm test', 'working-directory': './site' }]) },
      ['cd site && npm test'],
    ],
    [
      'no workflow for tags or schedules',
      { ...node, ...workflow(['npm run e2e'], '{ push: { tags: [v1] }, schedule: [] }') },
      [],
    ],
    ['no workflow that is not YAML', { ...node, '.github/workflows/ci.yml': 'on: [push' }, []],
    [
      'no tox, nox or Hatch step that runs pytest',
      {
        'pyproject.toml': '[tool.pytest.ini_options]',
        'tests/test_a.py': '',
        ...workflow([
          'tox',
          'tox run -e docs --notest',
          `tox run -e \${{ matrix.python }}`,
          'uv run tox -e py311',
          'nox -s tests',
          'tox -e typing',
          'nox -s mypy',
          `hatch run +py=\${{ matrix.python }} test:default --color=yes`,
          'hatch test --cover',
          'hatch run types:check',
        ]),
      },
      ['tox -e typing', 'nox -s mypy', 'hatch run types:check'],
    ],
    [
      'the default environments of tox that run something else',
      {
        'pyproject.toml': '[tool.pytest.ini_options]\n[tool.flake8]',
        'tox.ini':
          '[tox]\nenvlist = py,lint,docs\n[testenv:lint]\ncommands = flake8 {posargs}\n[testenv:docs]\ncommands =\n  sphinx-build docs out\n[testenv:spell]\ncommands = codespell',
        ...workflow(['tox']),
      },
      ['tox -e docs'],
    ],
    [
      'no tox environment that only runs a chosen check',
      {
        'pyproject.toml':
          '[tool.pytest.ini_options]\n[tool.mypy]\n[tool.tox.env.typing]\ncommands = [["mypy"]]\n[tool.tox.env.style]\ncommands = [["pylint", {replace = "posargs"}]]',
        ...workflow(['uv run tox run -e typing', 'tox -e typing,style']),
      },
      ['tox -e style'],
    ],
    [
      "no other way to start Composer's test script",
      {
        'composer.json': JSON.stringify({
          scripts: {
            test: ['Composer\\Config::disableProcessTimeout', '@unit'],
            unit: '@php -d a=1 vendor/bin/phpunit',
            analyse: '@php vendor/bin/psalm',
          },
        }),
        ...workflow(['composer run-script test', 'vendor/bin/phpunit', 'composer run analyse']),
      },
      ['composer run analyse'],
    ],
    [
      'no chosen check in the folder into which the job checks the repository out',
      {
        'go.mod': '',
        Makefile: 'test:\n\tgo clean -testcache && go test -race .\n',
        '.github/workflows/ci.yml': `on: push
jobs:
  main:
    defaults: { run: { working-directory: "\${{ env.GOPATH }}/app" } }
    steps:
      - { uses: actions/checkout@v4, with: { path: "\${{ env.GOPATH }}/app" } }
      - run: make test
      - { run: staticcheck ./..., working-directory: "\${{ env.GOPATH }}/app/cmd" }
  other:
    steps: [{ run: go vet ./..., working-directory: "\${{ github.workspace }}" }]`,
      },
      ['cd cmd && staticcheck ./...'],
    ],
    [
      "no step that builds or tests in CMake's build folder",
      {
        'CMakeLists.txt': 'enable_testing()',
        ...workflow(['cd build\ncmake --build .\nmake test', 'ctest --test-dir out -C Debug', 'make lint']),
      },
      ['make lint'],
    ],
    [
      "CircleCI's jobs, whose tools a package manager may start",
      {
        ...withScripts({ test: 'jest', lint: 'eslint .' }),
        '.circleci/config.yml': JSON.stringify({
          jobs: {
            unit: {
              steps: [
                'checkout',
                { run: 'yarn eslint .' },
                { run: { command: 'pnpm tsc --noEmit' } },
                { run: { command: 'npm test', working_directory: '~/project/site' } },
              ],
            },
            publish: { steps: [{ run: 'npm run build' }] },
          },
        }),
      },
      ['pnpm tsc --noEmit', 'cd site && npm test'],
    ],
    [
      "no phase of Maven that the tests' phase includes",
      {
        'pom.xml': '<project/>',
        ...workflow(['mvn clean compile', 'mvn test -D release=8', 'mvn package', 'mvn spotbugs:check']),
      },
      ['mvn spotbugs:check'],
    ],
    [
      "GitLab's jobs",
      {
        'go.mod': '',
        '.gitlab-ci.yml':
          'stages: [a]\n.base: &base\n  script: [go test -race ./..., staticcheck ./...]\nunit:\n  <<: *base\nship:\n  stage: deploy\n  script: make build\ntags:\n  script: go test -tags slow ./...',
      },
      ['staticcheck ./...', 'go test -tags slow ./...'],
    ],
  ])('%s', async (_, texts, expected) => {
    const files = filesOf(texts);
    const checks = [
      ...(await detectOtherChecks(files, '')).map(({ command }) => command),
      await detectCheck(files, ''),
    ];
    const uncovered = await uncoveredCiSteps(await openFolder(files, ''), checks);

    expect(uncovered.map(({ command }) => command)).toEqual(expected);
  });
});

test.each([
  ['check-manifest runs', {}, true],
  ['MANIFEST.in leaves the plan out', { 'MANIFEST.in': 'prune .ralph' }, false],
  ['every committed file is packaged', { 'pyproject.toml': '[tool.setuptools_scm]' }, false],
  ['nothing runs check-manifest', workflow(['pytest']), false],
])("the warning that ralph's files fail check-manifest: %s", async (_, texts, warns) => {
  const files = filesOf({ '.ralph': '', 'MANIFEST.in': '', ...workflow(['check-manifest']), ...texts });

  expect(await manifestWarning(await openFolder(files, ''))).toEqual(
    warns ? expect.stringContaining('`prune .ralph`') : null,
  );
});

test('the gofmt check is shown without its shell code', async () => {
  const checks = await detectOtherChecks(filesOf({ 'go.mod': '' }), '');
  expect(describeChecks({ checks })).toMatch(/^gofmt -l \.; go vet /);
});
