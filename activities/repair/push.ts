import { type RoundFacts, resultOfRound, type Unpushed } from '../../domain/pipeline/repair-result.ts';
import { fetchBranch } from '../../workspace/git/fetch.ts';
import { isAncestor } from '../../workspace/git/refs.ts';
import type { Job, RunContext } from '../context.ts';
import type { RequestOf, ResultOf } from '../contract.ts';
import { readBranch } from '../pipeline/branch.ts';
import { push } from '../pipeline/push.ts';
import { repairOf } from './merge.ts';

/** How many times a round merges what a person has pushed meanwhile. */
const MERGES_OF_PUSHES = 5;

/** What the pull request's branch, whose tip is given, has of the round's work. */
async function workOnBranch(
  run: RunContext,
  ours: string,
  tip: string | null,
): Promise<Pick<RoundFacts, 'commits' | 'hasMerge'>> {
  const plan = repairOf(run);
  const { head, merge } = plan.round;
  const isPushed = async (commit: string): Promise<boolean> =>
    tip !== null && isAncestor(run.git, commit, tip);
  const landings = await plan.landings(ours);
  const own = await run.git.run(['rev-list', '--first-parent', ours, `^${head.commit}`]);
  const commits = own
    .split('\n')
    .filter(Boolean)
    .map(async (commit) => {
      const { subject = '', taskIds = [] } = landings.find((one) => one.commit === commit) ?? {};
      return { commit, subject, taskIds, pushed: await isPushed(commit) };
    });
  return { commits: await Promise.all(commits), hasMerge: !!merge && (await isPushed(merge.commit)) };
}

/** Pushes the round's commits without force. Safe to repeat, since it pushes nothing that the branch already has. */
export async function pushRound(
  { run }: Job,
  { merged, setAside }: RequestOf<'pushRound'>,
): Promise<ResultOf<'pushRound'>> {
  const { git } = run;
  const plan = repairOf(run);
  const { remote, branch, commit: start } = plan.round.head;
  const { head: ours } = await readBranch(run);
  const ended = async (
    tip: string | null,
    unpushed: Unpushed | null = null,
  ): Promise<ResultOf<'pushRound'>> => {
    const facts = { ...(await workOnBranch(run, ours, tip)), setAside, merges: plan.merges, unpushed };
    return { result: resultOfRound(plan.round, facts) };
  };
  if (ours === start) return ended(start);

  for (let tip = await fetchBranch(git, remote, branch); ; ) {
    if (tip === null) return ended(tip, { code: 'deleted' });
    if (await isAncestor(git, ours, tip)) return ended(tip);
    // A merge would bring back the commits that a person has dropped.
    if (!(await isAncestor(git, start, tip))) return ended(tip, { code: 'rewritten' });
    if (!(await isAncestor(git, tip, ours))) {
      if (merged.includes(tip)) return ended(tip, { code: 'unmerged', commit: tip });
      return merged.length < MERGES_OF_PUSHES ? { ahead: { commit: tip } } : ended(tip, { code: 'moving' });
    }
    const blocked = await push(run, { remote, branch, target: '' }, [{ branch, commit: ours }]);
    if (!blocked) return ended(ours);
    const before: string = tip;
    tip = await fetchBranch(git, remote, branch);
    if (tip === before) return blocked;
  }
}
