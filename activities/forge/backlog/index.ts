import { nextBacklogSteps } from '../../../domain/backlog/next-steps.ts';
import { type BacklogItem, runOfIssue } from '../../../domain/backlog/state.ts';
import { describeItem, progressComment } from '../../../domain/backlog/text.ts';
import { marked, markerOf } from '../../../domain/follow/markers.ts';
import { ForgeError } from '../../../domain/forge/forge.ts';
import { mask, maskStrings } from '../../../workspace/secrets/mask.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { type ForgeContext, notice, progressOf, trustedComments } from '../context.ts';
import type { BacklogActivities } from '../contract.ts';
import { type ForgeActivity, requireChange } from '../wrapper.ts';
import { observeBacklog } from './observe.ts';
import { followIssue, workOnIssue } from './work.ts';

const commentOf = (item: BacklogItem): string =>
  marked({ kind: 'progress', keys: [] }, progressComment(maskStrings(item)));

const isShown = (item: BacklogItem): boolean => item.shown === digest(commentOf(item));

/** Writes or edits ralph's one comment on the issue. Returns the id of the issue's last comment. */
async function writeComment(context: ForgeContext, item: BacklogItem): Promise<number> {
  const { forge } = context;
  const body = commentOf(item);
  const comments = await trustedComments(context, item.number, 'issue');
  const own = comments.findLast((comment) => markerOf(comment.body)?.kind === 'progress');
  if (!own) await forge.addComment(item.number, body);
  else if (own.body !== body) await forge.editComment(own.id, body);
  return comments.at(-1)?.id ?? 0;
}

async function showProgress(context: ForgeContext, item: BacklogItem): Promise<BacklogItem> {
  if (isShown(item)) return item;
  const latest = await writeComment(context, item).catch((error) => {
    // The issue has been deleted or moved.
    if (error instanceof ForgeError && error.kind === 'not_found') return 0;
    throw error;
  });
  // Editing a comment notifies nobody. A revert has had its own notice.
  if (item.stage === 'needs_person') await notice(context, 'issue', item.url, mask(describeItem(item)));
  if (item.stage === 'merged' || item.stage === 'ended')
    await context.backend.removeRun(runOfIssue(item).name);
  // Only a comment that is written from now on starts the work again.
  return { ...item, shown: digest(commentOf(item)), ...(item.stage === 'ended' && { lastComment: latest }) };
}

async function unfollow(
  { backend, forge }: ForgeContext,
  item: BacklogItem,
  stopping: boolean,
): Promise<BacklogItem> {
  const follow = item.pull && (await backend.readFollow(item.pull.number))?.state;
  if (follow?.stage !== 'open' || follow.activity === 'merging') return item;
  // A merge closes the issue too, and the pull request's workflow may not have seen that merge yet.
  if (!stopping && (await forge.pullRequest(follow.number)).state !== 'open') return item;
  await backend.stop(follow.number);
  return { ...item, stage: 'stopped' };
}

export function backlogActivities(activity: ForgeActivity): BacklogActivities {
  return {
    pollBacklog: activity(async (context, { input }) => {
      const seen = maskStrings(await observeBacklog(context, input));
      const { state, steps } = nextBacklogSteps(input.state, seen, input.rules);
      const outdated = state.items.flatMap((item) => (isShown(item) ? [] : item.number));
      if (steps.length === 0 && outdated.length === 0) requireChange(input.state, state, input.rules.pollMs);
      return { state, steps, outdated };
    }),
    workOnIssue: activity((context, { input, number }) => workOnIssue(context, input, number)),
    followIssue: activity((context, { input, item }) => followIssue(context, input, item)),
    haltIssue: activity(async (context, { item, stage }) => {
      await context.backend.stopRun(runOfIssue(item));
      const usage = (await progressOf(context, runOfIssue(item)))?.usage ?? item.usage;
      return { ...item, stage, usage, holdsBacklog: false };
    }),
    unfollowIssue: activity((context, { item, stopping }) => unfollow(context, item, stopping)),
    showProgress: activity((context, { item }) => showProgress(context, item)),
  };
}
