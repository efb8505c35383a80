import { homedir } from 'node:os';
import { join } from 'node:path';
import { readIfPresent } from '../files.ts';

export function userCaches(env: NodeJS.ProcessEnv): string[] {
  return [...(process.platform === 'darwin' ? ['Library/Caches'] : []), env.XDG_CACHE_HOME || '.cache'];
}

/**
 * Lists package managers' cache folders, keyed by the program whose presence shows that they are in use.
 * Relative paths are relative to the user's home. Folders of executables, such as ~/.cargo/bin, are excluded,
 * because the user would later run anything that an agent put there.
 */
export function cachesOf(env: NodeJS.ProcessEnv): Record<string, (string | undefined)[]> {
  const data = env.XDG_DATA_HOME || '.local/share';
  const npmrc = readIfPresent(join(homedir(), '.npmrc'))?.toString() ?? '';
  const cargo = env.CARGO_HOME || '.cargo';
  return {
    git: userCaches(env),
    npm: [
      env.npm_config_cache ||
        env.NPM_CONFIG_CACHE ||
        /^cache\s*=\s*"?([^"\r\n]+)/m.exec(npmrc)?.[1] ||
        '.npm',
    ],
    pnpm: [join(env.PNPM_HOME || join(process.platform === 'darwin' ? 'Library' : data, 'pnpm'), 'store')],
    yarn: ['.yarn/berry', env.YARN_CACHE_FOLDER],
    bun: ['.bun/install/cache'],
    cargo: [join(cargo, 'registry'), join(cargo, 'git'), env.CARGO_TARGET_DIR],
    go: [env.GOMODCACHE || join(env.GOPATH?.split(':')[0] || 'go', 'pkg'), env.GOCACHE],
    java: ['.m2/repository', '.m2/wrapper', env.GRADLE_USER_HOME || '.gradle'],
    uv: [env.UV_CACHE_DIR, join(data, 'uv/python')],
    python3: [env.PIP_CACHE_DIR],
    dotnet: ['.nuget', '.dotnet'],
    bundle: ['.bundle/cache'],
  };
}
