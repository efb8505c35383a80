import { expect, test } from 'vitest';
import { detectCheck, detectSetup } from '../../../workspace/toolchains/detect.ts';

const tested = '{"scripts": {"test": "vitest"}}';

test.each([
  [{ 'package.json': tested, 'package-lock.json': '' }, 'npm test', ['npm ci']],
  [
    { 'package.json': tested, 'pnpm-lock.yaml': '', 'pnpm-workspace.yaml': '', 'package-lock.json': '' },
    'pnpm test',
    ['pnpm install --frozen-lockfile'],
  ],
  [{ 'package.json': tested, 'yarn.lock': '' }, 'yarn test', ['yarn install --frozen-lockfile']],
  [{ 'package.json': tested, 'bun.lock': '' }, 'bun run test', ['bun install --frozen-lockfile']],
  [
    { 'package.json': '\uFEFF{"scripts": {"check": "tsc"}, "devDependencies": {"a": "1"}}' },
    'npm run check',
    ['npm install --no-package-lock'],
  ],
  [{ 'package.json': '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}' }, null, []],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]', 'uv.lock': '' }, 'uv run pytest', ['uv sync --frozen']],
  [{ 'pyproject.toml': '', tests: '', 'poetry.lock': '' }, 'poetry run pytest', ['poetry install']],
  [{ 'Cargo.toml': '', 'Cargo.lock': '' }, 'cargo test --no-fail-fast', ['cargo fetch']],
  [{ 'go.mod': '', 'go.sum': '' }, 'go test ./...', ['go mod download']],
  [{ Makefile: 'all:\n\tcc\ncheck: all\n\t./t' }, 'make check', []],
  [{ Makefile: 'test := 1\nall:' }, null, []],
])('%j', async (texts, check, setup) => {
  const files = { has: (path) => path in texts, read: async (path) => texts[path] };

  expect(await detectCheck(files, '')).toBe(check);
  expect((await detectSetup(files, '')).map(({ command }) => command)).toEqual(setup);
});

test("a monorepo's package is installed from the root", async () => {
  const texts = {
    'pnpm-lock.yaml': '',
    'pnpm-workspace.yaml': 'packages: [apps/*]',
    'apps/web/package.json': tested,
  };
  const files = { has: (path) => path in texts, read: async (path) => texts[path] };

  expect(await detectCheck(files, 'apps/web')).toBe('pnpm test');
  expect(await detectSetup(files, 'apps/web')).toMatchObject([
    { folder: '', inputs: expect.arrayContaining(['pnpm-lock.yaml']) },
  ]);
});
