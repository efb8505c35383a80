import { type LandedCommit, listLandings } from '../../workspace/git/commits/landings.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import type { RunContext } from '../context.ts';

/**
 * The commits that landed this plan's tasks, newest first. Other plans may use the same task ids, so these are
 * the commits that changed the file with the plan's statuses. If git ignores that file, they are all landings.
 */
export function landingsOfPlan(
  { git, spec, repair }: RunContext,
  plan: Plan,
  head: string,
): Promise<LandedCommit[]> {
  if (repair) return repair.landings(head);
  const statuses = plan.statusInLog ? spec.files.progress : spec.files.plan;
  return listLandings(git, [head], statuses.tracked ? [statuses.path] : []);
}
