import { join } from 'node:path';
import { settingIn } from '../../sandbox/user-paths.ts';
import { movedBy, type Toolchain } from '../toolchain.ts';
import { lockfileFor, readPackage } from './packages.ts';

const DEPENDENCY_FIELDS = /^(?:\w*[dD]ependencies|overrides|resolutions|workspaces|packageManager|pnpm)$/;

/** The parts of a package.json that an install reads. An install fails if they disagree with the lockfile. */
function dependenciesIn(manifest: string): string {
  try {
    const fields = Object.entries(JSON.parse(manifest.trim()));
    return JSON.stringify(fields.filter(([name]) => DEPENDENCY_FIELDS.test(name)));
  } catch {
    return manifest;
  }
}

export const javascript: Toolchain = {
  manifests: ['package.json'],
  async setup(folder) {
    const lock = lockfileFor(folder);
    const root = lock?.root ?? folder;
    const manifest = await readPackage(folder);
    if (!lock && Object.keys({ ...manifest?.dependencies, ...manifest?.devDependencies }).length === 0)
      return [];
    const manifests = await Promise.all([root, folder].map((one) => one.read('package.json')));
    return [
      {
        command: lock?.command ?? 'npm install --no-package-lock',
        folder: root.path,
        inputs: [root.fromRoot(lock?.name ?? 'package.json')],
        fingerprint: manifests.map(dependenciesIn).join(),
        produces: 'node_modules',
      },
    ];
  },
  test({ scripts, manager }) {
    const script = ['test', 'check', 'validate'].find(
      (name) => scripts[name] && !scripts[name].includes('no test specified'),
    );
    if (!script) return null;
    // `bun test` is bun's own runner, not the package's script.
    return script === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${script}`;
  },
  build: ({ scripts, manager }) => (scripts.build ? `${manager} run build` : null),
  sandbox: ({ env, inCheckout, onMac, xdgCache, xdgData, nativeCache }) => ({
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
      deno: movedBy('DENO_DIR', join(nativeCache, 'deno')),
      playwright: movedBy('PLAYWRIGHT_BROWSERS_PATH', join(nativeCache, 'ms-playwright'), { '.': 1 }),
      puppeteer: movedBy('PUPPETEER_CACHE_DIR', '.cache/puppeteer', { '.': 2 }),
      cypress: movedBy('CYPRESS_CACHE_FOLDER', join(nativeCache, 'Cypress'), { '.': 2 }),
      ...(env.YARN_CACHE_FOLDER && { yarn_cache_folder: movedBy('YARN_CACHE_FOLDER', nativeCache) }),
    },
    xdgCaches: ['npm_config_devdir'],
    stores: { yarn: ['.yarn/berry'] },
    stateFolders: {
      npm: { path: '.npm', state: /^(?!_npx|_prebuilds|_libvips|bin$|lib$)/, loaded: ['_npx/'] },
    },
  }),
  guard: {
    tests: [/[^/]*[._-](?:test|spec|cy|e2e)\.[cm]?[jt]sx?/, /test(?:-[^/]*)?\.[cm]?[jt]s/],
    config: [
      /package\.json|deno\.jsonc?|\.npmrc|\.yarnrc(?:\.yml)?|bunfig\.toml|pnpm-workspace\.yaml|turbo\.json/,
      /(?:jest|vitest|vite|playwright|cypress|karma|ava|babel|eslint|wdio)\.(?:config|conf|setup|workspace)\.[\w.]+/,
      /setupTests\.\w+|\.(?:mocha|nyc|c8|babel|eslint|tap)rc(?:\.\w+)?|\.eslintignore/,
      /tsconfig[\w.-]*\.json|biome\.jsonc?/,
    ],
  },
};
