import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../git.ts';
import { splitFields } from '../paths.ts';

export const GITMODULES = '.gitmodules';

/** An entry of `.gitmodules`. */
export interface Submodule {
  name: string;
  path: string;
  url: string;
}

async function read(git: Git, source: readonly string[]): Promise<Submodule[] | null> {
  const { ok, stdout } = await git.attempt(['config', '-z', '--list', ...source]);
  if (!ok) return null;
  const byName = new Map<string, Submodule>();
  for (const setting of splitFields(stdout)) {
    const [, name, key, value = ''] = /^submodule\.([^\n]+)\.(path|url)\n(.*)$/s.exec(setting) ?? [];
    if (name && key) byName.set(name, { name, path: '', url: '', ...byName.get(name), [key]: value });
  }
  const staysInside = (path: string): boolean => path.split('/').every((part) => !/^\.{0,2}$/.test(part));
  return [...byName.values()].filter(({ path }) => staysInside(path));
}

/** The submodules that a folder's `.gitmodules` lists, or null if git cannot parse that file. */
export async function submodulesIn(folder: string): Promise<Submodule[] | null> {
  const file = join(folder, GITMODULES);
  return existsSync(file) ? read(new Git('/'), ['--file', file]) : [];
}

/** The submodules that a tree's `.gitmodules` lists. */
export async function submodulesAt(git: Git, treeish: string): Promise<Submodule[]> {
  return (await read(git, ['--blob', `${treeish}:${GITMODULES}`])) ?? [];
}
