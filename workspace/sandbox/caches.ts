// The user later runs much of what lies in their caches. So sandboxed processes get caches of their own, which
// persist between runs, and find the user's downloads there through read-only links.
import { join } from 'node:path';
import { isWithin } from '../../domain/paths.ts';
import { entriesOf, realPath } from '../paths.ts';
import { findProgram } from '../process/programs.ts';
import { TOOLCHAINS } from '../toolchains/index.ts';
import { type Machine, movedBy, type SandboxNeeds, type ToolCache } from '../toolchains/toolchain.ts';
import { link, linkEntries } from './borrow.ts';
import { cached } from './redirect/checkout.ts';
import { stateFolderRules } from './state-folder.ts';
import type { SandboxRule } from './tools.ts';
import { ensureFolder, inHome, pathsIn } from './user-paths.ts';

/** The caches of tools that belong to no single ecosystem. */
const COMMON: SandboxNeeds = {
  caches: { xdg: movedBy('XDG_CACHE_HOME', '.cache', { torch: 3, electron: 1, 'node-gyp': 1, prisma: 3 }) },
  xdgCaches: ['COPILOT_CACHE_HOME'],
};
/** macOS cannot replace ~/Library/Caches, and no variable moves these caches. */
const MAC_CACHES = ['org.swift.swiftpm', 'CocoaPods', 'Coursier', 'com.apple.dt.Xcode'];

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

function cachesOf(
  { caches = {}, xdgCaches = [] }: SandboxNeeds,
  { env, onMac, nativeCache }: Machine,
): [string, ToolCache][] {
  return [
    ...Object.entries(caches),
    ...xdgCaches
      .filter((name) => onMac || env[name])
      .map((name): [string, ToolCache] => [name.toLowerCase(), movedBy(name, nativeCache)]),
  ];
}

/** Prepares the sandbox's caches for a process that would otherwise have the variables `env`. */
export function prepareCaches(
  env: NodeJS.ProcessEnv,
  { root, work, inCheckout, writable, onMac }: CacheRequest,
): Caches {
  const rules: SandboxRule[] = [['write', ensureFolder(root)]];
  const variables: Record<string, string> = {};
  const [xdgCache, xdgData] = [env.XDG_CACHE_HOME || '.cache', env.XDG_DATA_HOME || '.local/share'];
  const nativeCache = onMac ? 'Library/Caches' : xdgCache;
  const machine: Machine = { env, work, inCheckout, onMac, xdgCache, xdgData, nativeCache };
  const needs = [COMMON, ...TOOLCHAINS.flatMap((toolchain) => toolchain.sandbox?.(machine) ?? [])];
  for (const [name, cache] of needs.flatMap((one) => cachesOf(one, machine))) {
    const given = cache.variables.map((variable) => env[variable]).find(Boolean);
    // A relative path is in the worktree, and PLAYWRIGHT_BROWSERS_PATH=0 means node_modules.
    if (given && pathsIn(given).length === 0) continue;
    const original = inHome(given ?? cache.usual);
    const stays = cache.stays || [work, ...writable].some((folder) => isWithin(folder, original));
    const own = join(root, name);
    // XDG_CACHE_HOME moves, so a cache that stays must be named too.
    for (const variable of cache.variables) variables[variable] = stays ? original : own;
    if (!stays) rules.push(['read', original]);
    for (const folder of borrow(original, own, cache)) rules.push(['write', folder]);
  }
  for (const [program, folders] of needs.flatMap(({ stores = {} }) => Object.entries(stores)))
    if (findProgram(program) || findProgram(program, env))
      for (const folder of folders) rules.push(['write', ensureFolder(inHome(folder))]);
  for (const [program, folders] of needs.flatMap(({ stateFolders = {} }) => Object.entries(stateFolders)))
    for (const folder of findProgram(program) ? [folders].flat() : [])
      rules.push(...stateFolderRules({ ...folder, path: ensureFolder(inHome(folder.path)) }, !onMac));
  if (onMac) for (const name of MAC_CACHES) rules.push(['write', inHome(join('Library/Caches', name))]);
  else if (!writable.some((folder) => isWithin(folder, inHome('.cache'))))
    rules.push(...homeCacheRules(join(root, 'home-cache')));

  const moved = Object.fromEntries(Object.entries(variables).filter(([, path]) => isWithin(root, path)));
  for (const one of needs) Object.assign(variables, one.variables?.(moved));
  return { rules, variables };
}
