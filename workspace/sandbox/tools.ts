import { oneLine } from '../../domain/text.ts';
import { launch } from '../git/launcher/launcher.ts';
import { findProgram } from '../process/programs.ts';
import { bubblewrapCommand } from './bubblewrap.ts';
import { seatbeltCommand } from './seatbelt.ts';

/**
 * What a sandboxed process may do with a file, a socket or a folder tree. Paths without a rule are read-only. A
 * deeper path overrides its parents, and for the same path the later rule wins.
 *
 * bubblewrap replaces a `temporary` folder with an empty one, and shows `substitute` in the place of `path`. macOS
 * has no mounts, so there a `temporary` folder is writable, and a path with a substitute is hidden.
 */
export type SandboxRule = [
  access: 'write' | 'read' | 'none' | 'temporary',
  path: string,
  substitute?: string,
];

const onMac = process.platform === 'darwin';
export const TOOL_NAME = onMac ? "macOS's sandbox" : 'bubblewrap';

/** The command line that runs `argv` under these rules. */
export const sandboxedCommand = onMac ? seatbeltCommand : bubblewrapCommand;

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
