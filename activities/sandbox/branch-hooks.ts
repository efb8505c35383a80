import { rmSync } from 'node:fs';
import { join } from 'node:path';

import type { RunSpec } from '../../domain/run/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { makeFolder, replaceFile } from '../../workspace/files.ts';
import { readConfig } from '../../workspace/git/config.ts';
import { Git } from '../../workspace/git/git.ts';
import { BRANCH_HOOKS, configuredHooks, hooksIn, hooksPathIn } from '../../workspace/git/hooks.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { digest } from '../../workspace/store/digest.ts';
import { writeConfiningScript } from './confining-script.ts';
import { confineFilters } from './filters.ts';

const FILTERS = 'filters';
const folderFor = (checkout: Checkout, workingTree: string): string =>
  checkout.privatePath('git-hooks', digest(workingTree));

/** Runs git in one of the user's working trees, with the filters that `withConfinedHooks` last confined. */
export function gitIn(checkout: Checkout, workingTree = checkout.root): Git {
  return new Git(workingTree, [`include.path=${join(folderFor(checkout, workingTree), FILTERS)}`]);
}

/**
 * Returns a `Git` for moving a branch, fast-forwarding or pushing in one of the user's working trees. It runs the
 * user's hooks confined, because a hook may run a script that an agent has changed.
 */
export async function withConfinedHooks(
  { checkout, spec }: { checkout: Checkout; spec: Pick<RunSpec, 'sandbox' | 'keyVariables'> },
  workingTree = checkout.root,
): Promise<Git> {
  const git = gitIn(checkout, workingTree);
  const [config, shared] = await Promise.all([
    readConfig(git),
    git.run(['rev-parse', '--path-format=absolute', '--git-common-dir']),
  ]);
  const hooks = hooksPathIn(config, workingTree) ?? join(shared, 'hooks');
  const [names, configured] = [hooksIn(hooks, BRANCH_HOOKS), configuredHooks(config, BRANCH_HOOKS)];
  const folder = folderFor(checkout, workingTree);
  const policy = {
    sandbox: spec.sandbox,
    keyVariables: spec.keyVariables,
    home: checkout.home.dir,
    checkout: checkout.root,
    work: workingTree,
    gitDir: null,
    scratch: join(folder, 'scratch'),
  };
  makeFolder(policy.scratch);
  confineFilters(config, policy, join(folder, FILTERS));
  if (names.length + configured.length === 0) return git;

  const confined = writeConfiningScript(join(folder, 'confine.sh'), policy);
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
