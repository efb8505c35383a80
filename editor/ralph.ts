import { execFile } from 'node:child_process';
import * as vscode from 'vscode';

export const setting = <Value = string>(name: string): Value | undefined =>
  vscode.workspace.getConfiguration('ralph').get<Value>(name) || undefined;

export const program = (): string => setting('path') ?? 'ralph';

export const planOption = (): string[] => (setting('plan') ? [`--plan=${setting('plan')}`] : []);

export const NOT_INSTALLED =
  'ralph is not installed, or not on the PATH of this editor. Install it, or set ralph.path.';

export interface CommandOutput {
  /** It could not start, or was asked something that it cannot do. */
  refused: boolean;
  stdout: string;
  stderr: string;
}

/** Runs the installed ralph, with no shell. */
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

/** A notice would make a link of `[text](command:…)`, which an agent's words may hold. */
export const withoutLinks = (text: string): string => text.trim().replaceAll('](', '] (');
