// Provides the pnpm or Yarn that a project pins, on a machine that has Corepack but has not enabled it.
import { dirname, join } from 'node:path';
import { isWithin } from '../../../../domain/paths.ts';
import { shellQuote } from '../../../../domain/text.ts';
import { entriesOf, realPath } from '../../../paths.ts';
import { findProgram } from '../../../process/programs.ts';
import { textOf } from '../../../sandbox/user-paths.ts';
import { USUAL_PART } from '../../folder-names.ts';
import type { ProcessPlace } from '../../toolchain.ts';
import { pinOf } from './manager.ts';
import { type PackageJson, parsePackage } from './packages.ts';

const packageIn = (folder: string): PackageJson => parsePackage(textOf([join(folder, 'package.json')], {}));

/** Whether an installed package manager cannot stand in for the pinned version, and does not fetch that version. */
function isUnfit(program: string, pinned: number, root: string): boolean {
  // A version manager's script, and Corepack's own, belong to no package of these names.
  const { name, version } = packageIn(dirname(dirname(realPath(program))));
  const installed = Number.parseInt(String(version), 10);
  if (name === 'pnpm') return installed < 10 && installed !== pinned;
  const bringsItsOwn = /^yarnPath:/m.test(textOf([join(root, '.yarnrc.yml')], {}));
  return /^(?:yarn|@yarnpkg\/cli-dist)$/.test(name) && installed !== pinned && !bringsItsOwn;
}

/** The folder's own package or workspace comes first, and then its parts, such as frontend/. */
function foldersWithPins(cwd: string, work: string): string[] {
  const upwards: string[] = [];
  for (let folder = cwd; isWithin(work, folder) && folder !== dirname(folder); folder = dirname(folder))
    upwards.push(folder);
  const parts = entriesOf(cwd).filter((entry) => entry.isDirectory() && USUAL_PART.test(entry.name));
  return [...upwards, ...parts.map(({ name }) => join(cwd, name))];
}

export function corepackPrograms(
  env: NodeJS.ProcessEnv,
  { cwd, work }: Pick<ProcessPlace, 'cwd' | 'work'>,
): Record<string, string> {
  for (const folder of foldersWithPins(cwd, work)) {
    const { name, version = '' } = pinOf(packageIn(folder)) ?? {};
    if (!name) continue;
    // Corepack accepts only an exact version.
    const corepack = /^(?:pnpm|yarn)@\d+\.\d+\.\d/.test(`${name}@${version}`) && findProgram('corepack', env);
    if (!corepack) break;
    const installed = findProgram(name, env);
    if (installed && !isUnfit(installed, Number.parseInt(version, 10), folder)) break;
    return { [name]: `exec ${shellQuote(corepack)} ${name} "$@"` };
  }
  return {};
}
