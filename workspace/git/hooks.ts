import { accessSync, constants } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type ConfigEntry, configValue } from './config.ts';

/** The hooks that run when ralph moves a branch, fast-forwards a checkout or pushes. */
export const BRANCH_HOOKS = ['reference-transaction', 'post-merge', 'pre-push'];

/** The words of a shell script that could be paths, without a leading `./`. */
export const wordsOf = (script: string): string[] =>
  script.split(/[\s"';&|()]+/).map((word) => word.replace(/^\.\//, ''));

/** The folder that `core.hooksPath` names for a working tree. Undefined if it is not set. */
export function hooksPathIn(config: readonly ConfigEntry[], workingTree: string): string | undefined {
  const path = configValue(config, 'core.hookspath');
  return path === undefined ? undefined : resolve(workingTree, path.replace(/^~(?=\/|$)/, homedir()));
}

/** Those of the `names` for which the folder has a hook that git would run. */
export function hooksIn(folder: string, names: readonly string[]): string[] {
  return names.filter((name) => {
    try {
      accessSync(join(folder, name), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** The `hook.NAME.command` settings for these events. Git 2.54 and later runs them beside the hooks in the folder. */
export function configuredHooks(config: readonly ConfigEntry[], events: readonly string[]): ConfigEntry[] {
  return config.filter(
    ({ key }) =>
      /^hook\..+\.command$/.test(key) &&
      config.some((other) => other.key === key.replace(/command$/, 'event') && events.includes(other.value)),
  );
}
