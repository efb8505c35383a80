import { execFile } from 'node:child_process';
import * as vscode from 'vscode';

export const setting = <Value = string>(name: string): Value | undefined =>
  vscode.workspace.getConfiguration('ralph').get<Value>(name) || undefined;

export const program = (): string => setting('path') ?? 'ralph';

export const planOption = (): string[] => (setting('plan') ? [`--plan=${setting('plan')}`] : []);

export const NOT_INSTALLED =
  'ralph is not installed, or not on the PATH of this editor. Install it, or set ralph.path.';

export interface CommandOutput {
  /** True if ralph could not be started, or refused the command. */
  refused: boolean;
  stdout: string;
  stderr: string;
}

/** Runs the installed ralph, without a shell. */
export function ralph(cwd: string, args: readonly string[], input = ''): Promise<CommandOutput> {
  return new Promise((resolve) => {
    const child = execFile(program(), args, { cwd, maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
      const missing = error?.code === 'ENOENT' || error?.code === 127;
      resolve({
        refused: !!error && error.code !== 1 && error.code !== 2,
        stdout,
        stderr: missing ? NOT_INSTALLED : stderr,
      });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

/**
 * Breaks up Markdown links. A notification would make `[text](command:…)` clickable, and an agent's output
 * may contain that.
 */
export const withoutLinks = (text: string): string => text.trim().replaceAll('](', '] (');
