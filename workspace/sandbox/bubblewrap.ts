import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { SandboxRule } from './tools.ts';

type RuleMap = Map<string, SandboxRule>;

/** The rule of the nearest folder above a path. */
function ruleAbove(rules: RuleMap, path: string): SandboxRule | undefined {
  return path === '/' ? undefined : (rules.get(dirname(path)) ?? ruleAbove(rules, dirname(path)));
}

/** Each mount takes time, so a rule that changes nothing is left out. */
function isNeeded(rules: RuleMap, [access, path, substitute]: SandboxRule): boolean {
  const [above = 'read'] = ruleAbove(rules, path) ?? [];
  if (access === 'read') return above !== 'read' || substitute !== undefined;
  // A shell history is often a link to /dev/null.
  return access !== 'none' || (above !== 'none' && above !== 'temporary' && !path.startsWith('/dev/'));
}

function mountOf([access, path, substitute = path]: SandboxRule): string[] {
  if (access === 'read') return ['--ro-bind-try', substitute, path];
  if (access === 'write') return [`${path}/`.startsWith('/dev/') ? '--dev-bind' : '--bind', substitute, path];
  return statSync(path).isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
}

/**
 * A mount protects the target of a symbolic link, but the link itself can be replaced, as `sed -i` does. This
 * script runs the command, then restores each such link and keeps what replaced it under another name. Its
 * arguments are pairs of a link and its target, then `--` and the command.
 */
const RESTORE_LINKS = `run() { while [ "$1" != -- ]; do shift; done; shift; "$@"; }
trap : TERM; run "$@"; status=$?
while [ "$1" != -- ]; do
  if [ "$(readlink "$1")" != "$2" ]; then mv "$1" "$1.replaced-$$" 2>/dev/null; ln -s "$2" "$1"; fi
  shift 2
done
exit $status`;

/** The read-only links in writable folders, each followed by its target. */
function replaceableLinks(given: readonly SandboxRule[], rules: RuleMap): string[] {
  return given.flatMap(([access, path]) => {
    if (access !== 'read' || !lstatSync(path).isSymbolicLink()) return [];
    const own = join(realpathSync(dirname(path)), basename(path));
    const [above, folder] = ruleAbove(rules, own) ?? [];
    return above === 'write' && folder === dirname(own) ? [own, readlinkSync(own)] : [];
  });
}

/**
 * The process and network namespaces stay shared, so that a running agent can be adopted and tests can reach a
 * local database. Rules for missing paths are dropped, because a mount needs an existing path.
 */
export function bubblewrapCommand(
  tool: string,
  given: readonly SandboxRule[],
  argv: readonly string[],
): string[] {
  const present = given.filter(([, path]) => existsSync(path));
  const byPath: RuleMap = new Map();
  for (const [access, path, substitute] of present) {
    const real = realpathSync.native(path);
    byPath.set(real, [access, real, substitute]);
  }
  const rules = [...byPath.values()]
    .filter((rule) => isNeeded(byPath, rule))
    .sort(([, a], [, b]) => a.length - b.length);
  const readOnlyRemounts = rules.flatMap(([access, path]) =>
    access === 'none' && statSync(path).isDirectory() ? ['--remount-ro', path] : [],
  );
  const kernel = ['/proc/sys', '/proc/sysrq-trigger'].flatMap((path) => ['--ro-bind-try', path, path]);
  const system = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', '/proc', '/proc', ...kernel];
  // Tools run as root rely on these capabilities. None of them can bypass a read-only mount, or open
  // /proc/PID/environ or /proc/PID/root of a process outside the sandbox.
  const keptCapabilities = process.getuid?.() === 0 ? ['CHOWN', 'FOWNER', 'DAC_OVERRIDE'] : [];
  const links = replaceableLinks(present, byPath);
  return [
    ...(links.length > 0 ? ['/bin/sh', '-c', RESTORE_LINKS, 'ralph', ...links, '--'] : []),
    tool,
    ...system,
    ...rules.flatMap(mountOf),
    ...readOnlyRemounts,
    '--cap-drop',
    'ALL',
    ...keptCapabilities.flatMap((name) => ['--cap-add', `CAP_${name}`]),
    '--',
    ...argv,
  ];
}
