// Git runs a filter when ralph stages or delivers an agent's work. A filter that runs one of the project's own files is
// confined, because an agent may have changed that file. Filters such as LFS's are installed programs that need the
// user's login, so they run as they do for the user.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { type ConfigEntry, formatConfig, readConfig } from '../../workspace/git/config.ts';
import {
  checkoutPathsIn,
  commandForWorktree,
  filterCommands,
  withCheckoutPaths,
  withoutDecryptingMerges,
} from '../../workspace/git/filters/drivers.ts';
import { Git } from '../../workspace/git/git.ts';
import type { Worktree } from '../../workspace/git/worktree/worktree.ts';
import { writeConfiningScript } from './confining-script.ts';

type Setting = Pick<ConfigEntry, 'key' | 'value'>;

const projectFilesIn = (command: string, { checkout }: SandboxPolicy): string[] =>
  checkoutPathsIn(command, checkout).filter((path) => !path.startsWith('.git/'));

/** Git replaces %f with a quoted file name, so that must stay outside the quotes. A `process` filter has no %f. */
const confined = (command: string, policy: SandboxPolicy, script: string): string =>
  `${writeConfiningScript(script, policy)} /bin/sh -c ${shellQuote(command.replaceAll('%f', '"$1"'))} filter %f`;

function writeSettings(file: string, settings: readonly Setting[]): void {
  if (settings.length === 0) rmSync(file, { force: true });
  else replaceFile(file, formatConfig(settings));
}

/** Writes git settings to `file` that confine the filters for ralph's git commands in one of the user's working trees. */
export function confineFilters(config: readonly ConfigEntry[], policy: SandboxPolicy, file: string): void {
  const settings = filterCommands(config)
    .filter(({ value }) => projectFilesIn(value, policy).length > 0)
    .map(({ key, value }) => ({ key, value: confined(value, policy, `${file}.sh`) }));
  writeSettings(file, settings);
}

/** Sets up the user's filters for ralph's git commands in a worktree. Call this before git writes any file there. */
export async function configureFilters(worktree: Worktree, policy: SandboxPolicy): Promise<void> {
  const config = await readConfig(new Git(policy.checkout));
  const file = worktree.extraConfigFile;
  const commands = filterCommands(config);
  const ordinary = commands
    .filter(({ value, encrypts }) => !encrypts && checkoutPathsIn(value, policy.checkout).length > 0)
    .map(({ key, value }) => {
      const command = commandForWorktree(value, policy.checkout);
      const runsProject = projectFilesIn(value, policy).length > 0;
      return { key, value: runsProject ? confined(command, policy, `${file}.sh`) : command };
    });
  const encrypting = commands.filter(({ encrypts }) => encrypts);
  const withKeys =
    encrypting.length > 0 ? await encryptingSettings(encrypting, policy, `${file}-key.sh`) : [];
  writeSettings(file, [...ordinary, ...withKeys, ...withoutDecryptingMerges(config)]);
  worktree.filters.adopt(config);
  worktree.privateRepository.usersConfig = config;
}

/**
 * A filter that encrypts looks for its key in the user's own git directory, which a worktree does not share. Because
 * such a filter gets the key, it runs the user's copy of its script, and never an agent's.
 */
async function encryptingSettings(
  commands: readonly Setting[],
  policy: SandboxPolicy,
  script: string,
): Promise<Setting[]> {
  const { checkout, sandbox } = policy;
  const gitDir = await new Git(checkout).run(['rev-parse', '--absolute-git-dir']);
  const named = commands.flatMap(({ value }) => projectFilesIn(value, policy));
  const readable = [
    ...sandbox.readable,
    join(policy.gitDir ?? '', '../..'),
    ...named.map((path) => join(checkout, path)),
  ];
  const withKey = { ...policy, sandbox: { ...sandbox, readable } };
  return commands.flatMap(({ key, value }) => {
    const command = `export GIT_DIR=${shellQuote(gitDir).replaceAll('%', '%%')}; ${withCheckoutPaths(value, checkout)}`;
    const runsProject = projectFilesIn(value, policy).length > 0;
    const hasSmudge = commands.some((other) => other.key === key.replace(/clean$/, 'smudge'));
    return [
      { key, value: runsProject ? confined(command, withKey, script) : command },
      // If a filter that is not required fails, git stores the file as it is.
      ...(hasSmudge ? [{ key: key.replace(/\w+$/, 'required'), value: 'true' }] : []),
    ];
  });
}
