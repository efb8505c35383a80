import * as z from 'zod';
import type { RepositoryFolder } from '../folder.ts';

const names = z.record(z.string(), z.string()).catch({});
const packageSchema = z.object({ scripts: names, dependencies: names, devDependencies: names });

export async function readPackage(
  folder: RepositoryFolder,
): Promise<z.infer<typeof packageSchema> | undefined> {
  try {
    return packageSchema.parse(JSON.parse((await folder.read('package.json')).trim()));
  } catch {
    return undefined;
  }
}

const LOCKFILES = [
  { name: 'pnpm-lock.yaml', tool: 'pnpm', command: 'pnpm install --frozen-lockfile' },
  { name: 'yarn.lock', tool: 'yarn', command: 'yarn install --frozen-lockfile' },
  { name: 'bun.lock', tool: 'bun', command: 'bun install --frozen-lockfile' },
  { name: 'bun.lockb', tool: 'bun', command: 'bun install --frozen-lockfile' },
  { name: 'package-lock.json', tool: 'npm', command: 'npm ci' },
  { name: 'npm-shrinkwrap.json', tool: 'npm', command: 'npm ci' },
];

export function lockfileFor(folder: RepositoryFolder) {
  return folder
    .upwards()
    .flatMap((root) => LOCKFILES.filter(({ name }) => root.has(name)).map((lock) => ({ ...lock, root })))[0];
}

export const managerOf = (folder: RepositoryFolder): string => lockfileFor(folder)?.tool ?? 'npm';
