import { marked, markerOf } from '../../../domain/follow/markers.ts';
import { isIdle, nextFollowStep } from '../../../domain/follow/next-step.ts';
import {
  type FollowInput,
  type FollowState,
  forgeLagMs,
  type Need,
  needKey,
  pollDelayMs,
  runNameOf,
} from '../../../domain/follow/state.ts';
import { describeNeed, needComment } from '../../../domain/follow/text.ts';
import type { CiCheck } from '../../../domain/forge/forge.ts';
import { maskStrings } from '../../../workspace/secrets/mask.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { type ForgeContext, notice, trustedComments } from '../context.ts';
import type { PullActivities } from '../contract.ts';
import { type ForgeActivity, requireChange } from '../wrapper.ts';
import { closeIssue, mergePull, revertPull } from './merge.ts';
import { observePull } from './observe.ts';
import { abandonRound, endRound, runRound } from './rounds.ts';

const NEEDS_KEPT = 50;

async function rerunChecks(
  { forge }: ForgeContext,
  { state, rules }: FollowInput,
  checks: CiCheck[],
): Promise<FollowState> {
  const started = new Set<string | null>();
  for (const id of new Set(checks.flatMap(({ rerunId }) => rerunId ?? [])))
    if (await forge.rerun(id)) started.add(id);
  const until = Date.now() + forgeLagMs(rules);
  const asked = checks.map(({ name, attemptId, rerunId }) => ({
    name,
    attemptId,
    until: started.has(rerunId) ? until : 0,
  }));
  return { ...state, reruns: [...state.reruns, ...asked] };
}

/** Says what is needed, on the pull request and in a notice. */
async function reportNeed(context: ForgeContext, state: FollowState, need: Need): Promise<FollowState> {
  const { number, url, reported, roundsStarted } = state;
  const key = digest(`${needKey(need)} ${roundsStarted}`, 8);
  const comments = await trustedComments(context, number, 'pull_request');
  // For an open comment, ralph's reply has said it already.
  if (need.code !== 'open_comment' && !comments.some(({ body }) => markerOf(body)?.keys.includes(key)))
    await context.forge.addComment(
      number,
      marked({ kind: 'need', keys: [key] }, needComment(maskStrings(need), number)),
    );
  await notice(context, 'pull_request', url, describeNeed(need, number));
  return { ...state, reported: [...reported, needKey(need)].slice(-NEEDS_KEPT) };
}

export function pullActivities(activity: ForgeActivity): PullActivities {
  return {
    pollPull: activity(async (context, { input }) => {
      const seen = maskStrings(await observePull(context, input.state));
      const { state, step } = nextFollowStep(input.state, seen, input.rules, Date.now());
      if (isIdle(step, state)) requireChange(input.state, state, pollDelayMs(state, input.rules, Date.now()));
      return { state, step, head: seen.pull.head.commit, base: seen.base };
    }),
    rerunChecks: activity((context, { input, checks }) => rerunChecks(context, input, checks)),
    reportNeed: activity((context, { input, need }) => reportNeed(context, input.state, need)),
    runRound: activity((context, { input, round }) => runRound(context, input, round)),
    endRound: activity((context, { input, round, run }) => endRound(context, input, round, run)),
    mergePull: activity((context, { input, merging }) => mergePull(context, input, merging)),
    revertPull: activity((context, { input, merging, checks }) =>
      revertPull(context, input.state, merging, checks),
    ),
    endFollow: activity(async (context, { input, stage }) => {
      const state = await abandonRound(context, { ...input.state, stage, trouble: null });
      if (stage === 'merged') await closeIssue(context, state);
      if (stage !== 'stopped') await context.backend.removeRun(runNameOf(state.number));
      return state;
    }),
  };
}
