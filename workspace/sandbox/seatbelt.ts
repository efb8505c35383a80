import { basename, dirname, join } from 'node:path';
import { realPath } from '../paths.ts';
import type { SandboxRule } from './tools.ts';

/**
 * The command line for macOS's sandbox-exec, in whose profile the last matching clause wins. A clause also covers a
 * path that does not exist yet. Paths are passed as parameters, so they cannot inject profile syntax. A hidden folder
 * can still be traversed.
 */
export function seatbeltCommand(
  tool: string,
  given: readonly SandboxRule[],
  argv: readonly string[],
): string[] {
  const byPath = new Map<string, SandboxRule[0]>();
  for (const [access, path, substitute] of given) {
    // A symbolic link gets the rule too, so that it cannot be replaced.
    for (const form of [join(realPath(dirname(path)), basename(path)), realPath(path)])
      if (!form.startsWith('/dev/')) byPath.set(form, substitute === undefined ? access : 'none');
  }
  const rules = [...byPath].sort(([a], [b]) => a.length - b.length);
  const clauses = rules.map(([, access], index) => {
    const where = `(subpath (param "P${index}"))`;
    const read = access === 'none' ? 'deny' : 'allow';
    const write = access === 'none' || access === 'read' ? 'deny' : 'allow';
    // Connecting to a socket counts as using the network, not as reading a file.
    return `(${read} file-read-data ${where})(${read} network-outbound (remote unix-socket ${where}))(${write} file-write* ${where})`;
  });
  const profile = `(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))${clauses.join('')}`;
  return [tool, '-p', profile, ...rules.flatMap(([path], index) => ['-D', `P${index}=${path}`]), ...argv];
}
