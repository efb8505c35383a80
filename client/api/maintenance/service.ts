import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { packageFile, readText } from '../../../workspace/files.ts';
import type { Home } from '../../../workspace/store/home.ts';

const MARK = 'Written by ralph service install.';
/**
 * The variables that a run needs to find its Temporal server. API keys are never written to the service file.
 */
const VARIABLES = ['RALPH_TEMPORAL_BIN', 'TEMPORAL_ADDRESS', 'TEMPORAL_NAMESPACE', 'TEMPORAL_PROFILE'];

export interface ServiceDefinition {
  file: string;
  text: string;
  /** The commands that enable and disable the service, or null if the file alone is enough. */
  enable: string[] | null;
  disable: string[] | null;
  note: string;
}

/**
 * Defines a service that runs `ralph watchdog --all` at start-up, which restarts the worker of every open
 * run.
 */
export function describeService(
  home: Home,
  platform = process.platform,
  env = process.env,
): ServiceDefinition {
  const variables = [
    ['RALPH_HOME', home.dir],
    ...VARIABLES.flatMap((name) => (env[name] ? [[name, env[name]]] : [])),
  ] as [string, string][];
  // Start through a login shell, because its profile sets the API keys. The profile may replace PATH, so set
  // PATH afterwards.
  const shell = /\/(?:ba|z)sh$/.test(env.SHELL ?? '') ? (env.SHELL as string) : '/bin/sh';
  const ralph = [process.execPath, packageFile('dist/ralph.js')];
  const start = [
    shell,
    '-lc',
    'exec "$@"',
    'ralph',
    '/usr/bin/env',
    `PATH=${env.PATH}`,
    ...ralph,
    'watchdog',
    '--all',
  ];
  return platform === 'darwin'
    ? launchd(home, variables, start)
    : systemd(variables, start, [...ralph, 'engine', 'stop'], env);
}

function systemd(
  variables: [string, string][],
  start: string[],
  stop: string[],
  env: NodeJS.ProcessEnv,
): ServiceDefinition {
  const quoted = (text: string): string => JSON.stringify(text).replaceAll('%', '%%');
  const command = (argv: string[]): string => argv.map(quoted).join(' ').replaceAll('$', '$$$$');
  const text = [
    `# ${MARK}`,
    '[Unit]',
    "Description=Resume ralph's open runs",
    '',
    '[Service]',
    'Type=oneshot',
    '# Keep the workers and the engine running until the unit is stopped.',
    'RemainAfterExit=yes',
    '# Exit status 1 means that some problem was not repaired. Keep them running then too.',
    'SuccessExitStatus=1',
    ...variables.map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    `ExecStart=${command(start)}`,
    `ExecStop=${command(stop)}`,
    '',
    '[Install]',
    'WantedBy=default.target',
    '',
  ].join('\n');
  return {
    file: join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user/ralph.service'),
    text,
    enable: ['systemctl', '--user', 'enable', 'ralph.service'],
    disable: ['systemctl', '--user', 'disable', 'ralph.service'],
    note: 'Open runs resume when you log in, or at boot after `loginctl enable-linger`.',
  };
}

function launchd(home: Home, variables: [string, string][], start: string[]): ServiceDefinition {
  const string = (text: string): string =>
    `<string>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</string>`;
  const text = [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<!-- ${MARK} -->`,
    '<plist version="1.0"><dict>',
    `  <key>Label</key>${string('local.ralph.resume')}`,
    `  <key>ProgramArguments</key><array>${start.map(string).join('')}</array>`,
    `  <key>EnvironmentVariables</key><dict>${variables.map(([name, value]) => `<key>${name}</key>${string(value)}`).join('')}</dict>`,
    `  <key>StandardErrorPath</key>${string(home.path('service.log'))}`,
    '  <key>RunAtLoad</key><true/>',
    '  <key>AbandonProcessGroup</key><true/>',
    '</dict></plist>',
    '',
  ].join('\n');
  const file = join(homedir(), 'Library/LaunchAgents/local.ralph.resume.plist');
  return { file, text, enable: null, disable: null, note: 'Open runs resume when you log in.' };
}

function requireOurs({ file }: ServiceDefinition): void {
  if (readText(file)?.includes(MARK) === false)
    throw new UserError(
      `${file} was not written by ralph.`,
      'Move the file away if you want ralph to manage the service.',
    );
}

export async function installService(service: ServiceDefinition): Promise<void> {
  const { file, text, enable } = service;
  requireOurs(service);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  const [program, ...args] = enable ?? [];
  const result = program ? await execa(program, args, { reject: false }) : undefined;
  if (!result?.failed) return;
  throw new UserError(
    `Wrote ${file}, but could not enable it: ${oneLine(result.stderr || `there is no ${program}`)}`,
    'Without systemd, run `ralph watchdog --all` at start-up some other way, such as @reboot in a crontab.',
  );
}

/** Returns false if the service was not installed. */
export async function uninstallService(service: ServiceDefinition): Promise<boolean> {
  if (!existsSync(service.file)) return false;
  requireOurs(service);
  const [program, ...args] = service.disable ?? [];
  if (program) await execa(program, args, { reject: false });
  rmSync(service.file);
  return true;
}
