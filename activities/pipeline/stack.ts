import { slug } from '../../domain/text.ts';
import { listLandings } from '../../workspace/git/commits/landings.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import type { RunContext } from '../context.ts';
import type { BranchRange } from '../contract.ts';

/** A branch to push, and the tasks that its pull request covers. Null means all tasks. */
export interface StackedBranch {
  branch: string;
  commit: string;
  title: string;
  taskIds: string[] | null;
}

/** Splits the branch into stacked pull requests, one for each parent task. Each ends at a commit that was checked. */
export async function stackByParent(
  { git }: RunContext,
  plan: Plan,
  { base, head }: BranchRange,
  whole: StackedBranch,
): Promise<StackedBranch[]> {
  const rootOf = (id: string): string => {
    const parent = plan.graph.byId.get(id)?.parentId;
    return parent ? rootOf(parent) : id;
  };
  const stack: (StackedBranch & { root: string; taskIds: string[] })[] = [];
  for (const { commit, taskIds } of (await listLandings(git, [head, `^${base}`])).reverse()) {
    const root = rootOf(taskIds[0] ?? '');
    const last = stack.at(-1);
    // A task without subtasks joins the previous pull request.
    if (last && (last.root === root || !plan.graph.parts.has(root)))
      Object.assign(last, { commit, taskIds: [...last.taskIds, ...taskIds] });
    else {
      const branch = `${whole.branch}-${stack.length + 1}-${slug(root, 20)}`;
      stack.push({
        root,
        branch,
        commit,
        taskIds: [root, ...taskIds],
        title: plan.graph.byId.get(root)?.title ?? root,
      });
    }
  }
  return stack.length === 0
    ? [whole]
    : stack.map((stacked) => (stacked === stack.at(-1) ? { ...stacked, commit: head } : stacked));
}
