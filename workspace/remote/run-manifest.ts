import { join, relative, resolve } from 'node:path';
import type { RunManifest } from '../../domain/remote/submission.ts';
import type { RunOptions, RunSpec } from '../../domain/run/spec.ts';
import { replaceFile } from '../files.ts';
import type { BranchClone } from './branch-clone.ts';

/** The folder of refs that keep the commits which runs were submitted at, as no branch there need have them. */
export const STARTS = 'start';

function withPaths<Options extends RunOptions>(options: Options, change: (path: string) => string): Options {
  const { cwd, plan, promptFile } = options;
  return {
    ...options,
    cwd: change(cwd),
    ...(plan !== undefined && { plan: change(plan) }),
    ...(promptFile !== undefined && { promptFile: change(promptFile) }),
  };
}

/** With paths from the root of the repository, which mean the same on every host. */
export const portable = <Options extends RunOptions>(options: Options, root: string): Options =>
  withPaths(options, (path) => relative(root, path));

export const rooted = <Options extends RunOptions>(options: Options, root: string): Options =>
  withPaths(options, (path) => resolve(root, path));

export function specIn({ checkout }: BranchClone, { spec }: RunManifest): RunSpec {
  return { ...spec, options: rooted(spec.options, checkout.root) };
}

/** Makes the clone what the user's checkout was, as far as a run reads it. */
export async function standIn(
  copy: BranchClone,
  { startBranch, base }: { startBranch: string; base: string | undefined },
  { commit, files }: Pick<RunManifest, 'commit' | 'files'>,
): Promise<void> {
  const { git, checkout } = copy;
  // A pipeline's work is compared with what the remote has there.
  await (base && base !== startBranch ? copy.follow(base) : copy.fetch([], [startBranch]));
  await git.run([
    '-c',
    'core.hooksPath=/dev/null',
    'checkout',
    '--quiet',
    '--force',
    '-B',
    startBranch,
    commit,
  ]);
  await git.run(['clean', '-ffdq']);
  // Nobody else ever runs git here.
  await git.attempt(['-c', 'gc.auto=6700', '-c', 'gc.autoDetach=false', 'gc', '--auto', '--quiet']);
  for (const [path, text] of Object.entries(files)) replaceFile(join(checkout.root, path), text);
}
