// The files that `.worktreeinclude` copies may lead back into the checkout, as a virtualenv and node_modules do.
import { isUtf8 } from 'node:buffer';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isWithin } from '../../../domain/paths.ts';
import { projectPathOf } from './links.ts';
import { type PathMap, quoteInCommand, type Redirection, replacePaths } from './paths.ts';

/** The files in which installers and people write absolute paths. */
export const MAY_HOLD_PATHS =
  /(?:^|\/)(?:\.?bin\/[^/]+|\.env[^/]*|go\.work|\.cargo\/config[^/]*|direct_url\.json|[^/]*editable[^/]*\.py|site-packages\/_[^/]*\.py|[^/]*\.(?:pth|egg-link))$/;
export const MAX_REDIRECTED_BYTES = 1 << 20;
/** The longest `#!` line that every supported kernel reads in full. */
const MAX_SHEBANG = 127;

/** The contents for the copy of a file, or undefined if the file needs no change. */
export function redirectedContents(bytes: Buffer, checkout: string, map: PathMap): string | undefined {
  if (!isUtf8(bytes) || bytes.includes(0)) return undefined;
  const text = bytes.toString();
  const isShellScript = /^#!.*\b(?:ba)?sh\n|^# This file must be used with "/.test(text);
  const redirected = replacePaths(text, checkout, map, (path, before) =>
    isShellScript ? quoteInCommand(path, before.slice(before.lastIndexOf('\n') + 1)) : path,
  );
  if (redirected === text) return undefined;
  // A `#!` line cannot hold a long path or a space. pip uses the same form, which both sh and Python can read.
  return redirected.replace(/^#!(\/.*\/python[\d.]*)\n/, (line, python: string) =>
    line.length > MAX_SHEBANG || python.includes(' ')
      ? `#!/bin/sh\n'''exec' "${python}" "$0" "$@"\n' '''\n`
      : line,
  );
}

/** The target for the copy of the link at `path`, which is relative to the checkout. */
export function redirectedLink(
  { checkout, work }: Redirection,
  path: string,
  target: string,
  map: PathMap,
): string {
  const absolute = resolve(checkout, dirname(path), target);
  if (!isAbsolute(target) && isWithin(checkout, absolute)) return target;
  const projectPath = projectPathOf(checkout, absolute);
  const mapped = projectPath === undefined ? map(absolute) : join(work, projectPath);
  // A relative link that leaves the checkout would lead nowhere from the worktree.
  return mapped === undefined ? absolute : relative(join(work, dirname(path)), mapped) || '.';
}
