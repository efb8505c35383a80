// A round is one run that repairs CI, answers comments or merges the base.
import { Obstacle, UserError } from '../../../domain/errors.ts';
import { compareFailures, summariseCi } from '../../../domain/follow/ci.ts';
import { ciTask, LOGS_READ } from '../../../domain/follow/ci-task.ts';
import { commentTask, groupComments, lastApproval, openComments } from '../../../domain/follow/comments.ts';
import { marked } from '../../../domain/follow/markers.ts';
import type { RunProgress } from '../../../domain/follow/observation.ts';
import { type Reply, roundEnded, roundRefused, withRoundCost } from '../../../domain/follow/rounds.ts';
import { runProgress } from '../../../domain/follow/run-progress.ts';
import {
  budgetLeftFor,
  budgetOptions,
  type FollowInput,
  type FollowState,
  type Round,
  runOfRound,
  withCostAtMost,
} from '../../../domain/follow/state.ts';
import { replyText } from '../../../domain/follow/text.ts';
import type { Repair } from '../../../domain/pipeline/repair.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { maskInstructions, maskStrings } from '../../../workspace/secrets/mask.ts';
import { type ForgeContext, progressOf } from '../context.ts';
import { commentsOnPull } from '../issue-text.ts';
import { baseOf, dayLeftFor, headOf } from './observe.ts';

async function tasksOf(context: ForgeContext, state: FollowState, round: Round): Promise<Repair['tasks']> {
  const { forge } = context;
  if (round.kind === 'merge') return [];
  if (round.kind === 'review') {
    const comments = await commentsOnPull(context, state);
    const groups = groupComments(comments.filter(({ key }) => round.comments.includes(key)));
    return groups.map((group) => commentTask(group, comments));
  }
  const ci = summariseCi(await forge.checks(round.head));
  if (ci.result !== 'failed') return [];
  const failed = compareFailures(ci, summariseCi(await forge.checks(round.base))).own.filter(
    ({ cancelled }) => !cancelled,
  );
  const logs: string[] = [];
  for (const check of failed.slice(0, LOGS_READ)) logs.push(await forge.log(round.head, check));
  return failed.length > 0 ? [ciTask(failed, logs)] : [];
}

/** Null if the reason for the round has gone, such as a comment that was deleted. */
async function jobOf(context: ForgeContext, state: FollowState, round: Round): Promise<PipelineJob | null> {
  const { number, title } = state;
  const pull = await context.forge.pullRequest(number);
  const tasks = maskStrings(await tasksOf(context, state, round), maskInstructions);
  if (round.kind !== 'merge' && tasks.length === 0) return null;
  const repair = {
    id: `${number}-${round.number}-${round.head.slice(0, 7)}`,
    pull: number,
    head: headOf(context, pull, round.head),
    merge: round.kind === 'merge' ? baseOf(context, pull, round.base) : null,
    tasks,
  };
  return {
    kind: 'repair',
    title: oneLine(`#${number}: ${title}`, 100),
    objective: '',
    base: pull.baseBranch,
    repair,
  };
}

/** Starts the round's run, or continues it if it was interrupted. */
export async function runRound(
  context: ForgeContext,
  { state, rules }: FollowInput,
  round: Round,
): Promise<FollowState> {
  const { backend, spec } = context;
  const name = runOfRound(state.number, round);
  const earlier = await backend.readRun(name);
  const progress = earlier && runProgress(earlier.spec, earlier.snapshot);
  if (progress ? progress.state !== 'interrupted' : !backend.hasRoomForRound()) return state;
  const job = earlier?.spec.options.job ?? (await jobOf(context, state, round));
  if (!job) return { ...state, round: null };
  const dayLeft = progress ? null : await dayLeftFor(context, state);
  const budget = withCostAtMost(budgetLeftFor(state, rules.budget), dayLeft);
  try {
    await backend.startRun(
      spec,
      { ...spec.options, ...budgetOptions(budget), ...name, job },
      earlier ? [] : undefined,
    );
    return state;
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof Obstacle) throw error;
    return roundRefused(
      progress ? withRoundCost(state, progress) : state,
      `${error.message} ${error.next}`,
      Date.now(),
    );
  }
}

/** Replies to each comment that the round has an outcome for. A reply's marker keeps it from being posted twice. */
async function reply(
  context: ForgeContext,
  state: FollowState,
  round: Round,
  { repair }: RunProgress,
): Promise<Reply[]> {
  const { number } = state;
  const replies: Reply[] = [];
  if (round.kind !== 'review' || !repair) return replies;
  const comments = await commentsOnPull(context, state);
  const unanswered = openComments(comments, []);
  for (const { taskId, comments: group, last } of groupComments(
    comments.filter(({ key }) => round.comments.includes(key)),
  )) {
    const result = repair.tasks.find(({ id }) => id === taskId);
    if (!result) continue;
    const keys = group.map(({ key }) => key);
    if (unanswered.includes(last)) {
      const text = replyText(maskStrings(result), last.place ? null : last.url);
      await context.forge.addComment(number, marked({ kind: 'reply', keys }, text), last.place?.thread);
    }
    replies.push({
      keys,
      outcome: result.outcome,
      url: last.url,
      thread: last.place?.thread ?? null,
      lastApproval: lastApproval(comments),
    });
  }
  return replies;
}

export async function endRound(
  context: ForgeContext,
  { state, rules }: FollowInput,
  round: Round,
  run: RunProgress,
): Promise<FollowState> {
  const name = runOfRound(state.number, round);
  await context.backend.stopRun(name);
  const replies = await reply(context, state, round, run);
  return roundEnded(state, round, run, replies, rules, Date.now());
}

/** Stops the round in progress. Its work stays on its branch. */
export async function abandonRound(context: ForgeContext, state: FollowState): Promise<FollowState> {
  if (!state.round) return state;
  const name = runOfRound(state.number, state.round);
  await context.backend.stopRun(name);
  const run = await progressOf(context, name);
  // Keep a finished round that has not posted its replies. It posts them if the pull request is followed
  // again.
  if (run?.state === 'done' && state.stage === 'stopped') return state;
  return run ? withRoundCost(state, run) : { ...state, round: null };
}
