import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { readConfig } from '../../workspace/git/config.ts';
import { Git } from '../../workspace/git/git.ts';
import { BRANCH_HOOKS, configuredHooks, hooksIn, hooksPathIn } from '../../workspace/git/hooks.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { digest } from '../../workspace/store/digest.ts';
import { confine } from './sandbox.ts';

/** A shell script that runs its arguments as a check would run: in the sandbox, and without the user's keys. */
function confiningScript(policy: SandboxPolicy): string {
  const { argv, env = {} } = confine(policy, 'check', {
    argv: [],
    cwd: policy.work,
    stdout: '',
    env: {
      // The hook's own git commands must not see ralph's `-c` settings.
      GIT_CONFIG_PARAMETERS: process.env.GIT_CONFIG_PARAMETERS,
      // LFS's pre-push hook would need the user's login, so ralph uploads the files itself.
      GIT_LFS_SKIP_PUSH: '1',
    },
  });
  const variables = Object.entries(env).map(([name, value]) =>
    value === undefined ? `unset ${name}` : `export ${name}=${shellQuote(value)}`,
  );
  return [...variables, `exec ${argv.map(shellQuote).join(' ')} "$@"`].join('\n');
}

/**
 * Returns a `Git` for moving a branch, fast-forwarding or pushing in one of the user's working trees. It runs the
 * user's hooks confined, because a hook may run a script that an agent has changed.
 */
export async function withConfinedHooks(
  { checkout, spec }: { checkout: Checkout; spec: Pick<RunSpec, 'sandbox' | 'keyVariables'> },
  workingTree = checkout.root,
): Promise<Git> {
  const git = new Git(workingTree);
  const [config, shared] = await Promise.all([
    readConfig(git),
    git.run(['rev-parse', '--path-format=absolute', '--git-common-dir']),
  ]);
  const hooks = hooksPathIn(config, workingTree) ?? join(shared, 'hooks');
  const [names, configured] = [hooksIn(hooks, BRANCH_HOOKS), configuredHooks(config, BRANCH_HOOKS)];
  if (names.length + configured.length === 0) return git;

  const folder = checkout.privatePath('git-hooks', digest(workingTree));
  const scratch = join(folder, 'scratch');
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const script = join(folder, 'confine.sh');
  replaceFile(
    script,
    confiningScript({
      sandbox: spec.sandbox,
      keyVariables: spec.keyVariables,
      home: checkout.home.dir,
      checkout: checkout.root,
      work: workingTree,
      gitDir: null,
      scratch,
    }),
  );
  const confined = `/bin/sh ${shellQuote(script)}`;
  for (const name of BRANCH_HOOKS) {
    const [wrapper, hook] = [join(folder, name), shellQuote(join(hooks, name))];
    if (!names.includes(name)) rmSync(wrapper, { force: true });
    // The fast-forward itself may delete a tracked hook.
    else replaceFile(wrapper, `#!/bin/sh\n[ -x ${hook} ] || exit 0\nexec ${confined} ${hook} "$@"\n`, 0o700);
  }
  return git.withHooks([
    `core.hooksPath=${folder}`,
    ...configured.map(
      ({ key, value }) => `${key}=${confined} /bin/sh -c ${shellQuote(`${value} "$@"`)} hook`,
    ),
  ]);
}
