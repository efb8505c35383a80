// Finds the programs and packages that `npm link` and its like have linked into the user's checkout.

import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { readIfPresent } from '../../files.ts';
import { entriesOf, isLink, realPath } from '../../paths.ts';
import { cached } from './checkout.ts';
import { inCheckout, isProjectPath } from './paths.ts';

/** The project's path that `target` leads to, relative to the checkout. */
export function projectPathOf(checkout: string, target: string): string | undefined {
  const projectPath = (path: string): string | undefined => {
    const inside = inCheckout(checkout, realPath(path));
    return inside !== undefined && isProjectPath(checkout, inside) ? inside : undefined;
  };
  const direct = projectPath(target);
  if (direct !== undefined || inCheckout(checkout, realPath(target)) === undefined) return direct;
  // Every file of a linked package belongs to the project, even an ignored file that its build writes.
  for (let folder = dirname(target); folder !== dirname(folder); folder = dirname(folder)) {
    const linkedPackage = isLink(folder) ? projectPath(folder) : undefined;
    if (linkedPackage !== undefined) return join(linkedPackage, relative(folder, target));
  }
  return undefined;
}

/** pnpm installs a shell script, where the other package managers make a link. */
function pnpmTarget(file: string): string | undefined {
  const script = lstatSync(file).size < 1 << 14 ? readIfPresent(file)?.toString() : undefined;
  return /"\$basedir\/([^"]+)" "\$@"\s+fi\b/.exec(script ?? '')?.[1];
}

/** The programs in a folder that lead to the project's files, each with its path relative to the checkout. */
export const linkedPrograms = cached((checkout: string, folder: string): [name: string, path: string][] => {
  const real = realPath(folder);
  const mayHoldScripts = /pnpm|\.bin$/.test(folder) || folder === process.env.PNPM_HOME;
  return entriesOf(folder).flatMap((entry): [string, string][] => {
    const file = join(real, entry.name);
    const target = entry.isSymbolicLink()
      ? readlinkSync(file)
      : mayHoldScripts && entry.isFile() && pnpmTarget(file);
    const path = target ? projectPathOf(checkout, resolve(real, target)) : undefined;
    return path === undefined ? [] : [[entry.name, path]];
  });
});

/** The packages in a node_modules folder. `path` is set for a package that leads to the project's files. */
export const packagesIn = cached((checkout: string, folder: string): { name: string; path?: string }[] =>
  entriesOf(folder)
    .flatMap(({ name }) =>
      name.startsWith('@') ? entriesOf(join(folder, name)).map((entry) => `${name}/${entry.name}`) : name,
    )
    .map((name) => ({ name, path: projectPathOf(checkout, join(folder, name)) })),
);
