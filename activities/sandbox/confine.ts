import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { childEnvironment } from '../../workspace/process/environment.ts';
import type { CommandLine } from '../../workspace/process/step.ts';
import { sandboxHint } from '../../workspace/sandbox/hint.ts';
import { pythonVariables } from '../../workspace/sandbox/python-environment.ts';
import {
  redirectedCommand,
  redirectedVariables,
  setupVariables,
} from '../../workspace/sandbox/redirect/index.ts';
import { sandboxedCommand } from '../../workspace/sandbox/tools.ts';
import { pathsIn, textOf } from '../../workspace/sandbox/user-paths.ts';
import { toolchainVariables } from '../../workspace/toolchains/environment.ts';
import { unset, withheldFrom } from '../agents/credentials.ts';
import type { SlotContext } from '../context.ts';
import { cachesOf, hidingRules, mayWrite, type Runner, sandboxOf } from './rules.ts';

export function sandboxPolicyOf({ run: { checkout, spec }, slot }: SlotContext): SandboxPolicy {
  return {
    sandbox: spec.sandbox,
    keyVariables: spec.keyVariables,
    home: checkout.home.dir,
    checkout: checkout.root,
    work: slot.worktree.dir,
    gitDir: slot.worktree.gitDir ?? null,
    scratch: slot.scratch,
  };
}

/** Makes a command in a worktree use that worktree's code and Python environment, and not the user's. */
function redirected(policy: SandboxPolicy, runner: Runner, command: CommandLine): CommandLine {
  // Without a git directory of its own, the command is meant to work in the user's checkout.
  if (policy.gitDir === null) return command;
  const variables = (runner === 'setup' ? setupVariables : redirectedVariables)(policy, command.env);
  const argv = command.argv.map((word, index) =>
    runner === 'check' && command.argv[index - 1] === '-c' ? redirectedCommand(policy, word) : word,
  );
  const { cwd } = command;
  const env = { ...command.env, ...variables };
  const python = pythonVariables(policy, runner === 'setup', { argv, cwd, env: childEnvironment(cwd, env) });
  return { ...command, argv, env: { ...env, ...python } };
}

/** The user's signing keys are hidden, so git must not try to sign the commits of an agent or a test. */
function withoutSigning({ checkout }: SandboxPolicy, env: NodeJS.ProcessEnv): Record<string, string> {
  const files = [
    '~/.gitconfig',
    '$XDG_CONFIG_HOME/git/config',
    '$GIT_CONFIG_GLOBAL',
    join(checkout, '.git/config'),
  ];
  if (!/gpgsign|\[include/i.test(textOf(files, env))) return {};
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const settings = ['commit.gpgSign', 'tag.gpgSign'].flatMap((key, index) => [
    [`GIT_CONFIG_KEY_${count + index}`, key],
    [`GIT_CONFIG_VALUE_${count + index}`, 'false'],
  ]);
  return { ...Object.fromEntries(settings), GIT_CONFIG_COUNT: String(count + 2) };
}

/**
 * Removes the credentials that a command must not see from its environment, redirects the command from the user's
 * checkout to the worktree, and wraps the command in the sandbox if there is one.
 */
export function confine(policy: SandboxPolicy, runner: Runner, bare: CommandLine): CommandLine {
  const provider = typeof runner === 'object' ? runner.provider : undefined;
  const command = redirected(policy, runner, {
    ...bare,
    env: {
      ...unset(withheldFrom(policy, provider, policy.checkout)),
      ...bare.env,
      ...toolchainVariables(childEnvironment(bare.cwd, bare.env), {
        cwd: bare.cwd,
        work: policy.work,
        scratch: policy.scratch,
        caches: cachesOf(policy),
        isCheck: runner === 'check',
      }),
    },
  });
  if (policy.sandbox.tool === null) return command;
  const env = childEnvironment(command.cwd, command.env);
  const { rules, variables } = sandboxOf(policy, { runner, argv: command.argv, env });
  return {
    ...command,
    argv: sandboxedCommand(policy.sandbox.tool, rules, command.argv),
    env: {
      ...command.env,
      ...variables,
      ...(!mayWrite(runner) && { TMPDIR: policy.scratch }),
      ...withoutSigning(policy, env),
    },
  };
}

/** Says what was kept from a failed command, if the command or its output suggests that this caused the failure. */
export function explainFailure(
  policy: SandboxPolicy,
  runner: 'check' | 'setup',
  command: string,
  output: string,
): string | undefined {
  const { env } = process;
  const sandboxed = policy.sandbox.tool !== null;
  const rules = sandboxed ? hidingRules(policy, { runner, argv: [command], env }) : [];
  const paths = [
    ...rules.flatMap(([access, path]) => (access === 'none' ? path : [])),
    ...(sandboxed ? pathsIn(env.XDG_RUNTIME_DIR) : []),
  ];
  return sandboxHint(`${command}\n${output}`, { paths, variables: withheldFrom(policy), env, sandboxed });
}
