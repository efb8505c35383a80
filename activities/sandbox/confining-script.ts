import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { confine } from './confine.ts';

/**
 * Writes a shell script that runs its arguments as a check would run: in the sandbox, and without the user's keys.
 * It is for the commands that git itself starts. Returns the start of a command line that uses the script.
 */
export function writeConfiningScript(path: string, policy: SandboxPolicy): string {
  const { argv, env = {} } = confine(policy, 'check', {
    argv: [],
    cwd: policy.work,
    stdout: '',
    env: {
      // The command's own git calls must not see ralph's `-c` settings.
      GIT_CONFIG_PARAMETERS: process.env.GIT_CONFIG_PARAMETERS,
      // LFS's pre-push hook would need the user's login, so ralph uploads the files itself.
      GIT_LFS_SKIP_PUSH: '1',
    },
  });
  const variables = Object.entries(env).map(([name, value]) =>
    value === undefined ? `unset ${name}` : `export ${name}=${shellQuote(value)}`,
  );
  replaceFile(path, [...variables, `exec ${argv.map(shellQuote).join(' ')} "$@"`].join('\n'));
  return `/bin/sh ${shellQuote(path)}`;
}
