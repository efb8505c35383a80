import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { settingIn } from '../../../sandbox/user-paths.ts';
import type { ProjectFolder } from '../../folder.ts';
import { movedBy, type Toolchain } from '../../toolchain.ts';
import { corepackPrograms } from './corepack.ts';
import { isInWorkspace } from './packages.ts';
import { installSteps } from './setup.ts';
import { checkScriptCommand, testScriptCommand } from './test-script.ts';
import { workspaceChecks, workspaceTests } from './workspace-commands.ts';

/** A Bun project needs no script to run its tests. */
function bunTests({ manager, has, list }: ProjectFolder): string | null {
  if (manager !== 'bun' || !has('package.json')) return null;
  const names = ['', 'src', 'test', 'tests'].flatMap((path) => list(path));
  return names.some((name) => /[._](?:test|spec)\.[cm]?[jt]sx?$/.test(name)) ? 'bun test' : null;
}

export const javascript: Toolchain = {
  manifests: ['package.json', 'pnpm-workspace.yaml'],
  setup: installSteps,
  test: async (folder) =>
    testScriptCommand(folder.scripts, folder.manager) ??
    (await workspaceTests(folder)) ??
    bunTests(folder) ??
    checkScriptCommand(folder.scripts, folder.manager),
  workspaceChecks,
  covers: (folder, path) => isInWorkspace(folder, folder.at(path)),
  variables: (_, { isCheck }) => ({
    // Corepack would otherwise wait for an answer, and add a `packageManager` field to package.json.
    COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
    COREPACK_ENABLE_AUTO_PIN: '0',
    // A result from Turborepo's or Nx's cache does not say which tests passed.
    ...(isCheck && { TURBO_FORCE: 'true', NX_SKIP_NX_CACHE: 'true' }),
  }),
  programs: corepackPrograms,
  build: ({ scripts, manager }) => (scripts.build ? `${manager} run build` : null),
  sandbox: ({ env, work, inCheckout, onMac, xdgCache, xdgData, nativeCache }) => ({
    caches: {
      npm: {
        variables: ['npm_config_cache', 'NPM_CONFIG_CACHE'],
        usual: settingIn(['~/.npmrc'], 'cache', env) ?? '.npm',
        shared: { program: 'npm', folders: ['_cacache'] },
        downloads: { _prebuilds: 1 },
      },
      pnpm: {
        ...movedBy('PNPM_HOME', join(onMac ? 'Library' : xdgData, 'pnpm'), { '.tools': 2 }),
        // pnpm refuses to change a node_modules that was installed from a store with another path.
        stays: inCheckout,
        shared: { program: 'pnpm', folders: ['store'] },
      },
      corepack: movedBy('COREPACK_HOME', join(xdgCache, 'node/corepack'), { '.': 3 }),
      bun: movedBy('BUN_INSTALL_CACHE_DIR', '.bun/install/cache'),
      playwright: movedBy('PLAYWRIGHT_BROWSERS_PATH', join(nativeCache, 'ms-playwright'), { '.': 1 }),
      puppeteer: movedBy('PUPPETEER_CACHE_DIR', '.cache/puppeteer', { '.': 2 }),
      cypress: movedBy('CYPRESS_CACHE_FOLDER', join(nativeCache, 'Cypress'), { '.': 2 }),
      ...(env.YARN_CACHE_FOLDER && { yarn_cache_folder: movedBy('YARN_CACHE_FOLDER', nativeCache) }),
    },
    variables({ PNPM_HOME }): Record<string, string> {
      if (!PNPM_HOME) return {};
      // pnpm cannot make hard links across the sandbox's mounts, and would start an empty store in each worktree.
      const store = join(PNPM_HOME, 'store');
      // pnpm 10 reads npm's variable, which makes npm print a warning.
      const usesPnpm = ['pnpm-lock.yaml', 'pnpm-workspace.yaml'].some((name) => existsSync(join(work, name)));
      return { pnpm_config_store_dir: store, ...(usesPnpm && { npm_config_store_dir: store }) };
    },
    xdgCaches: ['npm_config_devdir'],
    stores: {
      yarn: [env.YARN_GLOBAL_FOLDER || (env.XDG_DATA_HOME ? join(xdgData, 'yarn/berry') : '.yarn/berry')],
    },
    stateFolders: {
      npm: { path: '.npm', state: /^(?!_npx|_prebuilds|_libvips|bin$|lib$)/, loaded: ['_npx/'] },
    },
  }),
  guard: {
    tests: [/[^/]*[._-](?:test|spec|cy|e2e)\.[cm]?[jt]sx?/, /test(?:-[^/]*)?\.[cm]?[jt]s/],
    config: [
      /package\.json|\.npmrc|\.yarnrc(?:\.yml)?|bunfig\.toml|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js/,
      /turbo\.jsonc?|nx\.json|project\.json|lerna\.json|angular\.json|\.yarn\/(?:releases|plugins)\/.+/,
      /(?:jest|vitest|vite|playwright|cypress|karma|ava|babel|eslint|wdio)\.(?:config|conf|setup|workspace)\.[\w.]+/,
      /setupTests\.\w+|\.(?:mocha|nyc|c8|babel|eslint|tap)rc(?:\.\w+)?|\.eslintignore/,
      /tsconfig[\w.-]*\.json|biome\.jsonc?/,
    ],
  },
};
