import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Everything under a folder. Running processes make and delete their locks meanwhile, so what has gone is left out. */
export function entriesUnder(folder) {
  let names = [];
  try {
    names = readdirSync(folder);
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
  }
  return names.flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? [{ path, stats }, ...(stats.isDirectory() ? entriesUnder(path) : [])] : [];
  });
}
