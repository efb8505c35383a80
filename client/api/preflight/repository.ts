import { join, relative } from 'node:path';
import { messageOf, UserError } from '../../../domain/errors.ts';
import { isWithinAny } from '../../../domain/paths.ts';
import type { PlanFile, PlanFiles } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { filterError, isFilterFailure } from '../../../workspace/git/filters/errors.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { GIT_FOR_MERGING } from '../../../workspace/git/merge.ts';
import { currentBranch, readBranches, resolveCommit } from '../../../workspace/git/refs.ts';
import { isFolder } from '../../../workspace/paths.ts';
import type { PlanPaths } from '../../../workspace/plan/files/documents.ts';
import { memberNames } from '../../../workspace/plan/files/folder.ts';

export async function requireRepository(git: Git): Promise<void> {
  const { ok, stderr } = await git.attempt(['rev-parse', '--git-dir']);
  if (!ok)
    throw new UserError(
      `git cannot use ${git.cwd}: ${oneLine(stderr, 400)}`,
      'Fix the git error, then run ralph again.',
    );
}

/** Returns the author that commits will have. */
export async function requireIdentity(git: Git): Promise<string> {
  const [author, committer] = await Promise.all([
    git.ask(['var', 'GIT_AUTHOR_IDENT']),
    git.ask(['var', 'GIT_COMMITTER_IDENT']),
  ]);
  if (author && committer) return author.replace(/>.*/, '>');
  throw new UserError(
    'git does not know who you are, so it cannot commit.',
    'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.',
  );
}

export interface Branches {
  branch: string;
  startBranch: string | null;
  deliver: boolean;
  newBranch: boolean;
  /** The commit that the first task will start from, not counting any commit of the plan itself. */
  base: string | null;
}

/**
 * Chooses the branch that a run lands on. For a resumed pipeline, `from` is the branch that it was started
 * from.
 */
export async function chooseBranches(
  git: Git,
  named: string | undefined,
  from?: string | null,
): Promise<Branches> {
  const [current, head] = await Promise.all([currentBranch(git), resolveCommit(git, 'HEAD')]);
  const startBranch = from && (await resolveCommit(git, `refs/heads/${named}`)) ? from : current;
  // Every run from a branch gets the same name, so that work which could not be delivered is never redone.
  // Slashes are replaced, because git cannot have both ralph/a and ralph/a/b.
  const branch =
    named ??
    `ralph/${startBranch === null ? `detached-${head?.slice(0, 7)}` : startBranch.replaceAll('/', '--')}`;
  const another = 'Choose another name with --branch.';
  if (
    branch.startsWith('-') ||
    branch === 'HEAD' ||
    !(await git.attempt(['check-ref-format', `refs/heads/${branch}`])).ok
  ) {
    throw new UserError(`"${oneLine(branch)}" is not a valid branch name.`, another);
  }
  if (branch === startBranch) {
    throw new UserError(
      `${branch} is the branch that you have checked out.`,
      'Leave out --branch to have the work land on it.',
    );
  }
  const existing = await readBranches(git, [branch.split('/')[0] ?? branch]);
  const conflict = [...existing.keys()].find(
    (other) => branch.startsWith(`${other}/`) || other.startsWith(`${branch}/`),
  );
  if (conflict)
    throw new UserError(
      `git cannot have a branch ${branch} because it conflicts with your branch ${conflict}.`,
      another,
    );

  const deliver = named === undefined && startBranch !== null;
  return {
    branch,
    startBranch,
    deliver,
    newBranch: !existing.has(branch),
    base: (deliver ? undefined : existing.get(branch)?.commit) ?? head,
  };
}

export async function classifyFiles(git: Git, paths: PlanPaths): Promise<PlanFiles> {
  const classify = async (file: string): Promise<PlanFile> => {
    const path = relative(git.cwd, file);
    if (path.startsWith('../')) return { path, tracked: false, ...(isFolder(file) && { folder: true }) };
    if (isFolder(file)) return { path, tracked: await isFolderTracked(git, path), folder: true };
    // git reports a fatal error for a path in a submodule or behind a symlink. Such a path cannot be
    // committed here.
    const { ok, stderr } = await git.attempt(['check-ignore', '--quiet', '--', `./${path}`]);
    return { path, tracked: !ok && !stderr.startsWith('fatal') };
  };
  const [plan, progress, objective] = await Promise.all([
    classify(paths.plan),
    classify(paths.progress),
    paths.objective === null ? null : classify(paths.objective),
  ]);
  return { plan, progress, objective, ownLog: paths.ownLog, tool: paths.tool };
}

/** Whether a plan's folder can be committed. Refuses a folder of which git ignores only some files. */
async function isFolderTracked(git: Git, folder: string): Promise<boolean> {
  const files = memberNames(join(git.cwd, folder)).map((name) => `./${folder}/${name}\0`);
  const { stdout, stderr } = await git.attempt(['check-ignore', '-z', '--stdin'], { input: files.join('') });
  const ignored = stdout.toString().split('\0').filter(Boolean);
  if (ignored.length === 0) return !stderr.startsWith('fatal');
  if (ignored.length === files.length) return false;
  throw new UserError(
    `git ignores ${ignored[0]?.slice(2)}, but not all the other tasks in ${folder}.`,
    'Make git ignore all of them or none, so that ralph knows whether to commit their statuses.',
  );
}

/** The user's uncommitted files, which agents will not see. The plan and the settings are read from the checkout. */
export async function uncommittedFiles(
  git: Git,
  { plan, progress, objective }: PlanFiles,
  promptFile?: string,
): Promise<string[]> {
  const { files } = await (await git.parsed()).status().catch((error) => {
    throw isFilterFailure(messageOf(error)) ? filterError(messageOf(error)) : error;
  });
  const paths = files.map(({ path }) => path);
  // Before Python 3.13, `python -m venv` did not make git ignore the new folder.
  const virtualenvs = paths.flatMap((path) => /^(.+)\/pyvenv\.cfg$/.exec(path)?.[1] ?? []);
  const read = [plan.path, progress.path, objective?.path ?? [], promptFile ?? [], '.worktreeinclude'].flat();
  return paths.filter(
    (path) => !isWithinAny([...read, ...virtualenvs], path) && !/(?:^|\/)\.ralph(?:\/|\.toml$)/.test(path),
  );
}

/** Throws if git is older than `oldest`. Returns the output of `git --version`. */
export async function requireGit(git: Git, oldest: readonly [number, number], purpose = ''): Promise<string> {
  const version = await git.run(['--version']);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if ((major - oldest[0] || minor - oldest[1]) >= 0) return version;
  throw new UserError(`${version} is too old${purpose}.`, `Install git ${oldest.join('.')} or later.`);
}

export async function requireGitFor(git: Git, agents: number): Promise<void> {
  if (agents > 1) await requireGit(git, GIT_FOR_MERGING, ' for --parallel');
}
