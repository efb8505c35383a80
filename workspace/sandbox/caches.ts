// The user later runs much of what lies in their caches. So sandboxed processes get caches of their own, which
// persist between runs, and find the user's downloads there through read-only links.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { findProgram } from '../process/programs.ts';
import { link, linkEntries } from './borrow.ts';
import { cached } from './redirect/checkout.ts';
import { entriesOf } from './redirect/links.ts';
import { isWithin, realPath } from './redirect/paths.ts';
import { type StateFolder, stateFolderRules } from './state-folder.ts';
import type { SandboxRule } from './tools.ts';
import { ensureFolder, inHome, pathsIn, textOf } from './user-paths.ts';

interface ToolCache {
  /** The variables that move the cache. */
  variables: string[];
  /** Where the user's cache is when no variable is set. */
  usual: string;
  /** The user's archives stay writable and shared, because the tool checks them against a hash. */
  shared?: { program: string; folders: string[] };
  /** The user's files and folders that are linked whole. */
  linked?: string[];
  /** The user's folders of downloads, each with the depth at which one download lies. */
  downloads?: Record<string, number>;
}

/** Reads a setting from one of a tool's `name=value` files. */
function settingIn(files: string[], name: string, env: NodeJS.ProcessEnv): string | undefined {
  return new RegExp(`^${name}\\s*=\\s*"?([^"\\r\\n]+)`, 'm').exec(textOf(files, env))?.[1];
}

const GO_SETTINGS = ['$XDG_CONFIG_HOME/go/env', '~/Library/Application Support/go/env'];
const goPath = (env: NodeJS.ProcessEnv): string =>
  pathsIn(env.GOPATH || settingIn(GO_SETTINGS, 'GOPATH', env))[0] ?? 'go';

function toolCaches(env: NodeJS.ProcessEnv, work: string, onMac: boolean): Record<string, ToolCache> {
  const [xdg, data] = [env.XDG_CACHE_HOME || '.cache', env.XDG_DATA_HOME || '.local/share'];
  const native = onMac ? 'Library/Caches' : xdg;
  const moved = (variable: string, usual: string, downloads?: Record<string, number>): ToolCache => ({
    variables: [variable],
    usual,
    downloads,
  });
  // Cargo also reads `.cargo` in each folder above the project, and would apply the user's settings twice.
  const cargo = inHome(env.CARGO_HOME || '.cargo');
  const findsCargoSettings = basename(cargo) === '.cargo' && isWithin(dirname(cargo), work);
  return {
    xdg: moved('XDG_CACHE_HOME', '.cache', { torch: 3, electron: 1, 'node-gyp': 1, prisma: 3 }),
    npm: {
      variables: ['npm_config_cache', 'NPM_CONFIG_CACHE'],
      usual: settingIn(['~/.npmrc'], 'cache', env) ?? '.npm',
      shared: { program: 'npm', folders: ['_cacache'] },
      downloads: { _prebuilds: 1 },
    },
    pnpm: {
      ...moved('PNPM_HOME', join(onMac ? 'Library' : data, 'pnpm'), { '.tools': 2 }),
      shared: { program: 'pnpm', folders: ['store'] },
    },
    corepack: moved('COREPACK_HOME', join(xdg, 'node/corepack'), { '.': 3 }),
    bun: moved('BUN_INSTALL_CACHE_DIR', '.bun/install/cache'),
    deno: moved('DENO_DIR', join(native, 'deno')),
    playwright: moved('PLAYWRIGHT_BROWSERS_PATH', join(native, 'ms-playwright'), { '.': 1 }),
    puppeteer: moved('PUPPETEER_CACHE_DIR', '.cache/puppeteer', { '.': 2 }),
    cypress: moved('CYPRESS_CACHE_FOLDER', join(native, 'Cypress'), { '.': 2 }),
    pip: moved('PIP_CACHE_DIR', join(native, 'pip')),
    pipenv: moved('WORKON_HOME', join(data, 'virtualenvs'), { '.': 1 }),
    poetry: moved('POETRY_CACHE_DIR', join(native, 'pypoetry'), { virtualenvs: 1 }),
    'pre-commit': moved('PRE_COMMIT_HOME', join(xdg, 'pre-commit'), { '.': 1 }),
    uv: moved('UV_CACHE_DIR', join(xdg, 'uv')),
    'pdm-logs': moved('PDM_LOG_DIR', onMac ? 'Library/Logs/pdm' : '.local/state/pdm/log'),
    'uv-python': moved('UV_PYTHON_INSTALL_DIR', join(data, 'uv/python'), { '.': 2 }),
    'uv-tools': moved('UV_TOOL_DIR', join(data, 'uv/tools')),
    huggingface: moved('HF_HOME', join(xdg, 'huggingface'), { hub: 1 }),
    [findsCargoSettings ? 'cargo' : 'cargo-with-settings']: {
      ...moved('CARGO_HOME', cargo, { 'registry/src': 2 }),
      shared: { program: 'cargo', folders: ['registry/cache', 'registry/index', 'git/db'] },
      linked: [
        'bin',
        'credentials',
        'credentials.toml',
        ...(findsCargoSettings ? [] : ['config', 'config.toml']),
      ],
    },
    'go-build': moved('GOCACHE', join(native, 'go-build')),
    'go-modules': {
      ...moved('GOMODCACHE', settingIn(GO_SETTINGS, 'GOMODCACHE', env) ?? join(goPath(env), 'pkg/mod')),
      shared: { program: 'go', folders: ['cache/download'] },
    },
    maven: moved('MAVEN_USER_HOME', '.m2', { 'wrapper/dists': 3 }),
    gradle: {
      ...moved('GRADLE_USER_HOME', '.gradle', { 'wrapper/dists': 3, jdks: 1 }),
      linked: ['gradle.properties', 'init.d', 'init.gradle', 'init.gradle.kts'],
    },
    ...Object.fromEntries(
      [
        // These caches follow XDG_CACHE_HOME, except on macOS or where the user has moved them.
        ...[
          'PIPENV_CACHE_DIR',
          'PDM_CACHE_DIR',
          'GOLANGCI_LINT_CACHE',
          'STATICCHECK_CACHE',
          'COMPOSER_CACHE_DIR',
        ]
          .concat('COPILOT_CACHE_HOME', 'npm_config_devdir')
          .filter((name) => onMac || env[name]),
        ...['YARN_CACHE_FOLDER', 'CARGO_TARGET_DIR'].filter((name) => env[name]),
      ].map((name) => [name.toLowerCase(), moved(name, native)]),
    ),
  };
}

/** The user's folders that stay writable, by the program that uses them. They hold archives, and no settings. */
const packageStores = (env: NodeJS.ProcessEnv): Record<string, string[]> => ({
  yarn: ['.yarn/berry'],
  go: [join(goPath(env), 'pkg/sumdb')],
  java: ['.m2/repository'],
  dotnet: ['.nuget/packages', join(env.XDG_DATA_HOME || '.local/share', 'NuGet')],
  bundle: ['.bundle/cache'],
});
/** macOS cannot replace ~/Library/Caches, and no variable moves these caches. */
const MAC_CACHES = ['org.swift.swiftpm', 'CocoaPods', 'Coursier', 'com.apple.dt.Xcode'];

const TOOL_FOLDERS: Record<string, StateFolder> = {
  npm: { path: '.npm', state: /^(?!_npx|_prebuilds|_libvips|bin$|lib$)/, loaded: ['_npx/'] },
  dotnet: {
    path: '.dotnet',
    state: /Sentinel$|^(?:corefx|sdk-advertising|Telemetry\w*)$|\.dat$/,
    loaded: ['tools/'],
  },
};

export interface CacheRequest {
  /** The folder for the sandbox's caches. */
  root: string;
  work: string;
  /** `work` is the user's own checkout. */
  inCheckout: boolean;
  /** A cache in one of these folders is not moved. */
  writable: string[];
  onMac: boolean;
}

export interface Caches {
  rules: SandboxRule[];
  variables: Record<string, string>;
}

/** Lets a tool that ignores XDG_CACHE_HOME create its folder in ~/.cache. The user's folders there are read-only. */
function homeCacheRules(own: string): SandboxRule[] {
  const original = ensureFolder(inHome('.cache'));
  const rules: SandboxRule[] = [['write', original, ensureFolder(own)]];
  for (const entry of entriesOf(original)) {
    const path = join(original, entry.name);
    if (entry.isSymbolicLink()) link(realPath(path), join(own, entry.name));
    else if (entry.isDirectory()) rules.push(['read', path]);
  }
  return rules;
}

/** Looking through the user's downloads takes many file operations, so it is repeated only once a minute. */
const borrow = cached(
  (original: string, own: string, { shared, linked = [], downloads = {} }: ToolCache): string[] => {
    const folders = shared?.folders ?? [];
    if (shared && findProgram(shared.program)) for (const name of folders) ensureFolder(join(original, name));
    for (const name of [...folders, ...linked]) link(join(original, name), join(own, name));
    for (const [name, depth] of Object.entries(downloads))
      linkEntries(join(original, name), join(own, name), depth);
    ensureFolder(own);
    return folders.map((name) => join(original, name));
  },
);

/** Prepares the sandbox's caches for a process that would otherwise have the variables `env`. */
export function prepareCaches(
  env: NodeJS.ProcessEnv,
  { root, work, inCheckout, writable, onMac }: CacheRequest,
): Caches {
  const rules: SandboxRule[] = [['write', ensureFolder(root)]];
  const variables: Record<string, string> = {};
  for (const [name, cache] of Object.entries(toolCaches(env, work, onMac))) {
    const given = cache.variables.map((variable) => env[variable]).find(Boolean);
    // A relative path is in the worktree, and PLAYWRIGHT_BROWSERS_PATH=0 means node_modules.
    if (given && pathsIn(given).length === 0) continue;
    const original = inHome(given ?? cache.usual);
    // pnpm refuses to change a node_modules that was installed from a store with another path.
    const isPinned = name === 'pnpm' && inCheckout;
    const stays = isPinned || [work, ...writable].some((folder) => isWithin(folder, original));
    const own = join(root, name);
    // XDG_CACHE_HOME moves, so a cache that stays must be named too.
    for (const variable of cache.variables) variables[variable] = stays ? original : own;
    if (!stays) rules.push(['read', original]);
    for (const folder of borrow(original, own, cache)) rules.push(['write', folder]);
  }
  for (const [program, folders] of Object.entries(packageStores(env)))
    if (findProgram(program))
      for (const folder of folders) rules.push(['write', ensureFolder(inHome(folder))]);
  for (const [program, folder] of Object.entries(TOOL_FOLDERS))
    if (findProgram(program))
      rules.push(...stateFolderRules({ ...folder, path: ensureFolder(inHome(folder.path)) }, !onMac));
  if (onMac) for (const name of MAC_CACHES) rules.push(['write', inHome(join('Library/Caches', name))]);
  else if (!writable.some((folder) => isWithin(folder, inHome('.cache'))))
    rules.push(...homeCacheRules(join(root, 'home-cache')));

  const gradleCaches = join(inHome(env.GRADLE_USER_HOME || '.gradle'), 'caches');
  if (variables.GRADLE_USER_HOME === join(root, 'gradle') && existsSync(join(gradleCaches, 'modules-2')))
    variables.GRADLE_RO_DEP_CACHE = env.GRADLE_RO_DEP_CACHE || gradleCaches;
  return { rules, variables };
}
