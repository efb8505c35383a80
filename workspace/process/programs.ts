import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Resolves a program to its full path. A name without a slash is looked up on `PATH`. */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv = process.env,
  cwd = '.',
): string | undefined {
  const folders = name.includes('/') ? [cwd] : (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}
