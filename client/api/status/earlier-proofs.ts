import { relative } from 'node:path';
import type { TaskSummary } from '../../../domain/run/snapshot.ts';
import { listLandings } from '../../../workspace/git/commits/landings.ts';
import { Git, literal } from '../../../workspace/git/git.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { withLandings } from '../../../workspace/store/run-files/task-proofs.ts';
import type { Project } from '../plan/project.ts';

/** Keeps `ralph status` quick in a very long history. */
const COMMITS_SEARCHED = 5000;

/**
 * Looks in git for the proofs and commits of done tasks that no run in this RALPH_HOME knows, as in a fresh clone. Plans
 * may reuse ids, so a commit counts only if it changed this plan's statuses after the plan was added.
 */
export async function withEarlierProofs(
  tasks: TaskSummary[],
  { root, dir, paths }: Pick<Project, 'root' | 'dir' | 'paths'>,
): Promise<TaskSummary[]> {
  const unknown = tasks.filter(
    ({ status, proof, commit }) => status === 'done' && (proof === null || commit === null),
  );
  if (unknown.length === 0 || !repositoryRoot(root)) return tasks;
  const git = new Git(root);
  const statusFile = relative(root, paths.ownLog ? paths.progress : paths.plan);
  const recent = ['HEAD', `^HEAD~${COMMITS_SEARCHED}`];
  const search = ['log', '-1', '--ignore-missing', '--no-show-signature', '--diff-filter=A', '--format=%H'];
  const added = await git.ask([...search, ...recent, '--', literal(statusFile)]);
  if (!added) return tasks;
  const landings = await listLandings(git, ['HEAD', `^${added}^`], [statusFile]);
  const found = new Map(
    withLandings(unknown, landings, `${dir}/.ralph/history`).map((task) => [task.id, task]),
  );
  return tasks.map((task) => found.get(task.id) ?? task);
}
