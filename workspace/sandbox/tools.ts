import { existsSync, realpathSync, statSync } from 'node:fs';
import { oneLine } from '../../domain/text.ts';
import { launch } from '../git/launcher.ts';
import { findProgram } from '../process/programs.ts';

/** What a sandboxed process may do with a file or folder tree. Paths without a rule are read-only. */
export type SandboxRule = [access: 'write' | 'read' | 'none', path: string];

/**
 * Orders rules so that deeper paths override their parents. For the same path the later rule wins. Rules for
 * missing paths are dropped.
 */
function effectiveRules(rules: readonly SandboxRule[]): SandboxRule[] {
  const present = rules.filter(([, path]) => existsSync(path));
  const byPath = new Map(present.map(([access, path]) => [realpathSync(path), access]));
  return [...byPath].sort(([a], [b]) => a.length - b.length).map(([path, access]) => [access, path]);
}

/**
 * Builds bubblewrap's arguments. The process and network namespaces stay shared, so that a running agent can
 * be adopted and tests can reach a local database.
 */
function bubblewrap(rules: readonly SandboxRule[]): string[] {
  const isFolder = (path: string): boolean => statSync(path).isDirectory();
  const mounts = rules.flatMap(([access, path]) => {
    if (access === 'none') return isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    return [
      access === 'read' ? '--ro-bind' : `${path}/`.startsWith('/dev/') ? '--dev-bind' : '--bind',
      path,
      path,
    ];
  });
  const readOnlyRemounts = rules.flatMap(([access, path]) =>
    access === 'none' && isFolder(path) ? ['--remount-ro', path] : [],
  );
  const kernel = ['/proc/sys', '/proc/sysrq-trigger'].flatMap((path) => ['--ro-bind-try', path, path]);
  const system = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', '/proc', '/proc', ...kernel];
  // Tools run as root rely on these capabilities, and none of them can bypass a read-only mount.
  const keptCapabilities = process.getuid?.() === 0 ? ['CHOWN', 'FOWNER', 'DAC_OVERRIDE'] : [];
  return [
    ...system,
    ...mounts,
    ...readOnlyRemounts,
    '--cap-drop',
    'ALL',
    ...keptCapabilities.flatMap((name) => ['--cap-add', `CAP_${name}`]),
    '--',
  ];
}

/**
 * Builds sandbox-exec's arguments. Paths are passed as parameters, so they cannot inject profile syntax. A
 * hidden folder can still be traversed.
 */
function seatbelt(rules: readonly SandboxRule[]): string[] {
  const clauses = rules.map(([access], index) => {
    const where = `(subpath (param "P${index}"))`;
    return `(${access === 'none' ? 'deny' : 'allow'} file-read-data ${where})(${access === 'write' ? 'allow' : 'deny'} file-write* ${where})`;
  });
  const profile = `(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))${clauses.join('')}`;
  return ['-p', profile, ...rules.flatMap(([, path], index) => ['-D', `P${index}=${path}`])];
}

const onMac = process.platform === 'darwin';
export const TOOL_NAME = onMac ? "macOS's sandbox" : 'bubblewrap';

/** The command line that runs `argv` under these rules. */
export function sandboxedCommand(
  tool: string,
  rules: readonly SandboxRule[],
  argv: readonly string[],
): string[] {
  return [tool, ...(onMac ? seatbelt : bubblewrap)(effectiveRules(rules)), ...argv];
}

/**
 * Finds the sandbox tool and tests it, because containers and security modules block it on many machines
 * where it is installed.
 */
export async function findSandbox(): Promise<{ tool: string } | { unavailable: string }> {
  const tool = findProgram(onMac ? 'sandbox-exec' : 'bwrap');
  if (!tool) return { unavailable: `${TOOL_NAME} is not installed` };
  const hidden = '/etc/passwd';
  const probe = sandboxedCommand(tool, [['none', hidden]], ['/bin/sh', '-c', `! (read -r line <${hidden})`]);
  const { exitCode, stderr } = await launch(probe, { cwd: '/', timeoutMs: 10_000 });
  return exitCode === 0
    ? { tool }
    : { unavailable: `${TOOL_NAME} does not work here (${oneLine(stderr.toString(), 150)})` };
}
