import { join, relative, resolve } from 'node:path';
import type { RunManifest } from '../../domain/remote/submission.ts';
import type { RunOptions, RunSpec } from '../../domain/run/spec.ts';
import { replaceFile } from '../files.ts';
import { readDocument, writeFiles } from '../plan/files/documents.ts';
import { changedFiles, isFolderDocument } from '../plan/files/folder.ts';
import type { BranchClone } from './branch-clone.ts';

/**
 * The ref folder that keeps each run's start commit reachable, since no branch on the remote may contain it.
 */
export const START_REFS = 'start';

function withPaths<Options extends RunOptions>(options: Options, change: (path: string) => string): Options {
  const { cwd, plan, promptFile } = options;
  return {
    ...options,
    cwd: change(cwd),
    ...(plan !== undefined && { plan: change(plan) }),
    ...(promptFile !== undefined && { promptFile: change(promptFile) }),
  };
}

/** Makes the options' paths relative to the repository root, so that they are valid on every host. */
export const withRelativePaths = <Options extends RunOptions>(options: Options, root: string): Options =>
  withPaths(options, (path) => relative(root, path));

/** Resolves the options' relative paths against a repository root. */
export const withAbsolutePaths = <Options extends RunOptions>(options: Options, root: string): Options =>
  withPaths(options, (path) => resolve(root, path));

export function specForClone({ checkout }: BranchClone, { spec }: RunManifest): RunSpec {
  return { ...spec, options: withAbsolutePaths(spec.options, checkout.root) };
}

/** Sets up the clone to match the submitting user's checkout: the same branch, commit and extra files. */
export async function recreateUserCheckout(
  clone: BranchClone,
  { startBranch, base }: { startBranch: string; base: string | undefined },
  { commit, files }: Pick<RunManifest, 'commit' | 'files'>,
): Promise<void> {
  const { git, checkout } = clone;
  // Fetch the base branch too, because a pipeline's work is compared with the remote's version of it.
  await (base && base !== startBranch ? clone.follow(base) : clone.fetch([], [startBranch]));
  await git.run(['checkout', '--quiet', '--force', '-B', startBranch, commit]);
  await git.run(['clean', '-ffdq']);
  // No user runs git in this clone, so ralph must trigger garbage collection itself.
  await git.attempt(['-c', 'gc.auto=6700', '-c', 'gc.autoDetach=false', 'gc', '--auto', '--quiet']);
  for (const [path, text] of Object.entries(files)) {
    const target = join(checkout.root, path);
    if (isFolderDocument(text)) writeFiles(checkout.root, changedFiles(path, text, readDocument(target)));
    else replaceFile(target, text);
  }
}
