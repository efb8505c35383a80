// A repository can commit a symlink in place of a file that ralph reads into a prompt or writes to. Such a
// link needs consent if it leads out of the checkout.

import { readlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { SYMLINK } from '../../../domain/config/consent.ts';
import { includesSetting, type SensitiveSetting } from '../../../domain/config/trust.ts';
import { Git } from '../../git/git.ts';
import { isLink, namesIn } from '../../paths.ts';

/** Linux gives up on a path after this many links too. */
const MAX_LINKS = 40;

/** Follows every symlink in a path. Unlike `realpath`, it also works if the target does not exist yet. */
export function followLinks(path: string): { target: string; links: string[] } {
  const links: string[] = [];
  const parts = path.split(sep);
  let target: string = sep;
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    const next = join(target, part);
    if (links.length < MAX_LINKS && isLink(next)) {
      links.push(next);
      const text = readlinkSync(next);
      if (text.startsWith(sep)) target = sep;
      parts.unshift(...text.split(sep));
    } else target = next;
  }
  return { target, links };
}

/** Git's own folder counts as outside, because it holds the user's hooks and credentials. */
export function isOutside(root: string, path: string): boolean {
  const parts = relative(root, resolve(root, path)).toLowerCase().split(sep);
  return parts[0] === '..' || parts.includes('.git');
}

/** The paths in a project's `.ralph/` at which a link would redirect ralph. */
export function ralphPathsIn(dir: string): string[] {
  const inside = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
  const top = join(dir, '.ralph');
  if (isLink(top)) return [top, join(top, 'prompt.md'), ...inside(join(top, 'templates'))];
  return [...inside(top), ...['templates', 'plans'].flatMap((name) => inside(join(top, name)))];
}

/** The tracked symlinks through which any of these paths leaves the checkout. */
export async function linksLeaving(root: string, paths: readonly string[]): Promise<SensitiveSetting[]> {
  const found: SensitiveSetting[] = [];
  for (const { target, links } of [...new Set(paths)].map(followLinks)) {
    if (!isOutside(root, target)) continue;
    for (const link of links.filter((path) => !isOutside(root, path))) {
      const value = JSON.stringify(followLinks(link).target);
      const setting = { file: relative(root, link), key: SYMLINK, value };
      if (includesSetting(found, setting)) continue;
      // An untracked link is the user's own. Git runs in the link's folder, which may be in a submodule.
      const listed = await new Git(dirname(link)).ask(['ls-files', '--', `:(literal)${basename(link)}`]);
      if (listed) found.push(setting);
    }
  }
  return found;
}
