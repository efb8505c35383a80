import { execFile } from 'node:child_process';
import { settingVariables } from './commands/arguments.ts';
import { type SettingsStore, setting } from './settings/store.ts';

export const program = (): string => setting('path') ?? 'ralph';

export const NOT_INSTALLED =
  'ralph is not installed, or not on the PATH of this editor. Install it, or set ralph.path.';

/** The folder and environment of every ralph process that the extension starts. */
export const processOptions = ({ cwd, values }: SettingsStore): { cwd: string; env: NodeJS.ProcessEnv } => ({
  cwd,
  env: { ...process.env, ...settingVariables(values) },
});

export interface CommandOutput {
  /** `unfinished`: ralph did what it could, and exited 1 or 2. `refused`: it exited 3, or could not be started. */
  result: 'done' | 'unfinished' | 'refused';
  stdout: string;
  stderr: string;
}

/** Runs the installed ralph, without a shell. */
export function ralph(settings: SettingsStore, args: readonly string[], input = ''): Promise<CommandOutput> {
  return new Promise((resolve) => {
    const options = { ...processOptions(settings), maxBuffer: 64 << 20 };
    const child = execFile(program(), args, options, (error, stdout, stderr) => {
      const missing = error?.code === 'ENOENT' || error?.code === 127;
      const failure = error?.code === 1 || error?.code === 2 ? 'unfinished' : 'refused';
      resolve({ result: error ? failure : 'done', stdout, stderr: missing ? NOT_INSTALLED : stderr });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}
