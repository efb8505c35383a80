import { type FollowInput, type FollowState, forgeLagMs } from '../../../domain/follow/state.ts';
import { inComment } from '../../../domain/follow/text.ts';
import type { PullRequest } from '../../../domain/forge/forge.ts';
import { oneLine } from '../../../domain/text.ts';
import { createCommit } from '../../../workspace/git/commits/create.ts';
import { readConfig } from '../../../workspace/git/config.ts';
import { fetchBranch } from '../../../workspace/git/fetch.ts';
import { mergeTrees } from '../../../workspace/git/merge.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { createKeyedMutex } from '../../../workspace/process/mutex.ts';
import { pushCommit, requireCommit } from '../commits.ts';
import type { ForgeContext } from '../context.ts';
import { baseOf } from './observe.ts';

type Merging = NonNullable<FollowState['merging']>;

const oneMergeAtATime = createKeyedMutex<string>();

/** Merges the commit that was checked, provided that the base is still the one that it was checked with. */
export function mergePull(
  { forge, spec }: ForgeContext,
  { state, rules }: FollowInput,
  merging: Merging,
): Promise<FollowState> {
  return oneMergeAtATime(spec.location.upstream.name, async () => {
    const pull = await forge.pullRequest(state.number);
    if (pull.state !== 'open') return state;
    if (pull.head.commit !== merging.head || (await forge.branchTip(pull.baseBranch)) !== merging.base)
      return { ...state, merging: null };
    const result = await forge.merge(state.number, merging.head);
    if ('mergeCommit' in result) return state;
    // If the request was sent twice, the first may have merged the pull request.
    if ((await forge.pullRequest(state.number)).state === 'merged') return state;
    const retryAt = Date.now() + forgeLagMs(rules);
    return { ...state, merging: { ...merging, refusal: oneLine(result.refused, 300), retryAt } };
  });
}

/** The forge closes the issue itself only when the pull request is merged into the default branch. */
export async function closeIssue({ forge }: ForgeContext, { issue, number }: FollowState): Promise<void> {
  if (!issue || (await forge.pullRequest(number)).baseBranch === (await forge.defaultBranch())) return;
  if ((await forge.issue(issue))?.state === 'open') await forge.setIssueState(issue, 'completed');
}

/** Pushes a commit that undoes the pull request. Returns why not, if that is not possible. */
async function pushRevert(
  context: ForgeContext,
  pull: PullRequest,
  merging: Merging,
  branch: string,
): Promise<string | null> {
  const {
    forge,
    spec,
    backend: { git },
  } = context;
  const tip = await forge.branchTip(pull.baseBranch);
  if (!tip) return 'the base branch is gone';
  await requireCommit(git, baseOf(context, pull, tip));
  // The head contained the base, so their difference is the pull request's change, however it was merged.
  const changed = (await resolveCommit(git, merging.head)) ?? pull.mergeCommit ?? tip;
  const undone = await mergeTrees(git, changed, [tip, merging.base]);
  if ('conflicts' in undone) return 'later commits have changed the same lines';
  if (undone.tree === (await git.run(['rev-parse', `${tip}^{tree}`])))
    return 'its changes have been undone already';
  const message = `Revert pull request #${pull.number}\n\nThis reverts commit ${pull.mergeCommit}.\n`;
  const commit = await createCommit(git, await readConfig(git), { tree: undone.tree, parent: tip, message });
  await pushCommit(git, { remote: spec.location.push.remote, branch, commit });
  return null;
}

/** Opens a pull request that undoes ralph's merge, and reopens the issue. A person decides whether to merge it. */
export async function revertPull(
  context: ForgeContext,
  state: FollowState,
  merging: Merging,
  checks: string,
): Promise<FollowState> {
  const { forge, spec, backend } = context;
  const pull = await forge.pullRequest(state.number);
  const branch = `ralph/revert-${state.number}`;
  const [opened] = await forge.pullRequestsOf(branch);
  const isPushed = opened || (await fetchBranch(backend.git, spec.location.push.remote, branch));
  const failure = isPushed ? null : await pushRevert(context, pull, merging, branch);
  if (state.issue) await forge.setIssueState(state.issue, 'open');
  if (failure) return { ...state, need: { code: 'revert_failed', detail: failure } };
  const { url } =
    opened ??
    (await forge.publish({
      head: branch,
      base: pull.baseBranch,
      title: `Revert pull request #${state.number}`,
      body: `After ralph merged #${state.number}, these checks failed on the base branch: ${inComment(checks)}.`,
      draft: false,
    }));
  return { ...state, need: { code: 'reverted', detail: url } };
}
