import { accessSync, constants, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { shellQuote } from '../../domain/text.ts';
import { type ConfigEntry, configValue } from './config.ts';
import { COMMIT_HOOKS } from './git.ts';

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

/**
 * Returns the git settings that run every commit hook in `folder` but one. `scratch` gets a script that starts each
 * of the others. A link would not do, because a hook may find its files by its own path, as husky's do.
 */
export function settingsWithoutHook(skipped: string, folder: string, scratch: string): string[] {
  rmSync(scratch, { recursive: true, force: true });
  mkdirSync(scratch, { recursive: true });
  for (const name of hooksIn(folder, COMMIT_HOOKS).filter((one) => one !== skipped))
    writeFileSync(join(scratch, name), `#!/bin/sh\nexec ${shellQuote(join(folder, name))} "$@"\n`, {
      mode: 0o755,
    });
  return [`core.hooksPath=${scratch}`, `hook.${skipped}.enabled=false`];
}
