// A git command that the user approves may write to `.git`. Its hooks may not, because an agent can change what they
// run. One sandbox cannot be started inside another, so each hook is passed out to a shell that waits beside the
// command, and that shell runs it in a sandbox of its own.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { type ConfigEntry, formatConfig, readConfig } from '../../workspace/git/config.ts';
import type { Git } from '../../workspace/git/git.ts';
import { configuredHooks, hooksIn, hooksPathIn } from '../../workspace/git/hooks.ts';
import { namesIn } from '../../workspace/paths.ts';
import { childEnvironment } from '../../workspace/process/environment.ts';
import type { CommandLine } from '../../workspace/process/step.ts';
import { confine } from './confine.ts';
import { writeConfiningScript } from './confining-script.ts';
import { ASK_FOR_HOOK, RUN_HOOK, SERVE_HOOKS } from './hook-scripts.ts';

/** The repository that an approved command writes to, and its hooks. */
export interface GitAccess {
  /** The git directory that all worktrees share, and the checkout's own. They are the same in a plain clone. */
  dirs: [shared: string, own: string];
  hooksFolder: string;
  hooks: string[];
  configured: ConfigEntry[];
}

export async function readGitAccess(git: Git): Promise<GitAccess> {
  const [config, paths] = await Promise.all([
    readConfig(git),
    git.run(['rev-parse', '--path-format=absolute', '--git-common-dir', '--git-dir']),
  ]);
  const [shared = '', own = ''] = paths.split('\n');
  const hooksFolder = hooksPathIn(config, git.cwd) ?? join(shared, 'hooks');
  const names = namesIn(hooksFolder).filter((name) => !name.includes('.'));
  const events = config.flatMap(({ key, value }) => (/^hook\..+\.event$/.test(key) ? value : []));
  return {
    dirs: [shared, own],
    hooksFolder,
    hooks: hooksIn(hooksFolder, names),
    configured: configuredHooks(config, events),
  };
}

const assignments = (values: Record<string, string>): string =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${shellQuote(value)}\n`)
    .join('');

/** Writes the hooks that git runs in place of the user's. Returns the file with the settings that lead git to them. */
function writeStandIns({ hooksFolder, hooks, configured }: GitAccess, folder: string, ask: string): string {
  for (const name of hooks) {
    const hook = shellQuote(join(hooksFolder, name));
    const script = `#!/bin/sh\n[ -x ${hook} ] || exit 0\nexec ${ask} ${hook} "$@"\n`;
    replaceFile(join(folder, 'hooks', name), script, 0o700);
  }
  const commands = configured.map(({ key, value }, index) => {
    const script = join(folder, `configured-${index}`);
    replaceFile(script, `#!/bin/sh\n${value} "$@"\n`, 0o700);
    return { key, value: `${ask} ${shellQuote(script)}` };
  });
  const file = join(folder, 'config');
  replaceFile(file, formatConfig([{ key: 'core.hookspath', value: join(folder, 'hooks') }, ...commands]));
  return file;
}

/** Confines a command that may write to the repository. `folder` is a private folder, which this replaces. */
export function confineApprovedGit(
  policy: SandboxPolicy,
  access: GitAccess,
  folder: string,
  bare: CommandLine,
): CommandLine {
  const { sandbox } = policy;
  const writing = { ...policy, writableGitDirs: access.dirs };
  if (!sandbox.tool || access.hooks.length + access.configured.length === 0)
    return confine(writing, 'check', bare);

  rmSync(folder, { recursive: true, force: true });
  const [scripts, pipes] = [join(folder, 'scripts'), join(folder, 'pipes')];
  const [shared, own] = access.dirs;
  const variables = assignments({ shared, own, scripts, pipes, exchange: join(policy.scratch, 'git-hook') });
  replaceFile(join(scripts, 'ask.sh'), variables + ASK_FOR_HOOK);
  replaceFile(join(scripts, 'run.sh'), variables + RUN_HOOK);
  const settings = writeStandIns(access, scripts, `/bin/sh ${shellQuote(join(scripts, 'ask.sh'))}`);
  const readable = [...sandbox.readable, scripts];
  const forHooks = join(folder, 'confine.sh');
  writeConfiningScript(forHooks, { ...policy, sandbox: { ...sandbox, readable } });

  // The settings apply to this repository only, and not to one that the command makes.
  const count = Number(childEnvironment(bare.cwd, bare.env).GIT_CONFIG_COUNT) || 0;
  const env = {
    ...bare.env,
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: `includeIf.gitdir:${own.replace(/[*?[\\]/g, '\\$&')}.path`,
    [`GIT_CONFIG_VALUE_${count}`]: settings,
  };
  const widened = { ...sandbox, readable, writable: [...sandbox.writable, pipes] };
  const command = confine({ ...writing, sandbox: widened }, 'check', { ...bare, env });
  return { ...command, argv: ['/bin/sh', '-c', variables + SERVE_HOOKS, 'ralph', forHooks, ...command.argv] };
}
