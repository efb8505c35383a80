import type { RepairResult } from '../pipeline/repair.ts';
import { addUsage } from '../run/spending/usage.ts';
import type { RunProgress } from './observation.ts';
import { type FollowRules, type FollowState, forgeLagMs, type Round } from './state.ts';

/** A provider's outage or a missing key will not be over by the next poll. */
const BACKOFF_MS = 3_600_000;
const ANSWERS_KEPT = 500;

/** One reply of ralph's, to the comments with these keys. */
export type Reply = FollowState['unsettled'][number] & {
  keys: string[];
  outcome: RepairResult['tasks'][number]['outcome'];
};

/**
 * Updates the comments that block the merge. A comment on a line is settled by any later reply in its thread.
 * In the conversation a later reply may be about something else, so it counts only if it led to a commit.
 */
function unsettledAfter(
  before: FollowState['unsettled'],
  replies: readonly Reply[],
): FollowState['unsettled'] {
  const isSettled = ({ thread }: Pick<Reply, 'thread'>): boolean =>
    replies.some((reply) => reply.thread === thread && (thread !== null || reply.outcome === 'committed'));
  const opened = replies.filter(({ outcome }) => outcome === 'question' || outcome === 'failed');
  return [
    ...before.filter((comment) => !isSettled(comment)),
    ...opened.map(({ url, thread, lastApproval }) => ({ url, thread, lastApproval })),
  ];
}

export function roundBegun(state: FollowState, round: Round): FollowState {
  // Forget the reported needs of this kind, so that a new failure or limit after this round is reported
  // again.
  const reported = state.reported.filter(
    (key) => !key.startsWith(`${round.kind}_`) && !key.startsWith('budget'),
  );
  return { ...state, round, roundsStarted: round.number, reported };
}

/** Records that a round's run could not start. The round does not count against its limit. */
export function roundRefused(state: FollowState, detail: string, now: number): FollowState {
  return { ...state, round: null, backoff: { detail, until: now + BACKOFF_MS } };
}

export function withRoundCost(state: FollowState, run: RunProgress): FollowState {
  return {
    ...state,
    round: null,
    usage: addUsage(state.usage, run.usage),
    spentMs: state.spentMs + run.spentMs,
  };
}

export function roundEnded(
  before: FollowState,
  round: Round,
  run: RunProgress,
  replies: readonly Reply[],
  rules: FollowRules,
  now: number,
): FollowState {
  const { kind, head } = round;
  const { pushed = null, mergeFailure, tasks = [] } = run.repair ?? {};
  const finished = run.state === 'done';
  const counts = kind !== 'merge' || run.attempts > 0;
  const detail = mergeFailure ?? tasks.find(({ outcome }) => outcome !== 'committed')?.detail ?? run.summary;
  return {
    ...withRoundCost(before, run),
    rounds: { ...before.rounds, [kind]: before.rounds[kind] + Number(counts) },
    replaced: pushed ? { head, until: now + forgeLagMs(rules) } : null,
    failedRounds: [
      ...before.failedRounds.filter((earlier) => earlier.kind !== kind),
      ...(finished && !pushed ? [{ ...round, comments: [], detail }] : []),
    ],
    // A spent budget needs no backoff, because the budget itself prevents the next round.
    backoff: finished || run.state === 'budget' ? null : { detail: run.summary, until: now + BACKOFF_MS },
    answered: [...before.answered, ...replies.flatMap(({ keys }) => keys)].slice(-ANSWERS_KEPT),
    unsettled: unsettledAfter(before.unsettled, replies),
  };
}
