// Decides, from one poll, the next thing to do for a pull request.
import type { CiCheck } from '../forge/forge.ts';
import { compareFailures, namesOf, rerunsDue } from './ci.ts';
import type { PullObservation, RunProgress } from './observation.ts';
import {
  budgetLeftFor,
  type FollowRules,
  type FollowState,
  forgeLagMs,
  isSpent,
  type Need,
  needKey,
  type Round,
} from './state.ts';

export type FollowStep =
  | { kind: 'wait'; activity: FollowState['activity'] }
  | { kind: 'need'; need: Need }
  | { kind: 'rerun'; checks: CiCheck[] }
  | { kind: 'begin_round'; round: Round }
  /** Starts the round's run, or resumes it. */
  | { kind: 'run_round'; round: Round }
  | { kind: 'end_round'; round: Round; run: RunProgress }
  | { kind: 'merge' }
  | { kind: 'revert'; checks: string; merging: NonNullable<FollowState['merging']> }
  | { kind: 'end'; stage: 'merged' | 'closed' };

/** GitHub Actions ends a job after six hours. */
const LONGEST_CI_MS = 6 * 3_600_000;
/** More comments than this wait for the next round. */
const COMMENTS_PER_ROUND = 100;

export const ROUND_ACTIVITIES = { ci: 'repairing_ci', review: 'answering', merge: 'merging_base' } as const;

interface Situation {
  state: FollowState;
  seen: PullObservation;
  rules: FollowRules;
  now: number;
  /** Whether the CI result and the comments are unchanged since the previous poll. */
  settled: { ci: boolean; comments: boolean };
}

const wait = (activity: FollowState['activity']): FollowStep => ({ kind: 'wait', activity });
const need = (code: Need['code'], detail = ''): FollowStep => ({ kind: 'need', need: { code, detail } });

/** Returns the state updated from the poll, and the next step. */
export function nextFollowStep(
  before: FollowState,
  seen: PullObservation,
  rules: FollowRules,
  now: number,
): { state: FollowState; step: FollowStep } {
  const { pull, ci } = seen;
  const mergedByRalph =
    pull.state === 'merged' && before.merging?.head === pull.head.commit && !before.merging.refusal;
  const commit = (mergedByRalph && pull.mergeCommit) || pull.head.commit;
  const [ciNow, comments] = [`${commit} ${ci.signature}`, seen.comments.slice(0, COMMENTS_PER_ROUND).join()];
  const settled = { ci: ciNow === before.seen.ci, comments: comments === before.seen.comments };
  const state: FollowState = {
    ...before,
    title: pull.title,
    trouble: null,
    ...(mergedByRalph && { stage: 'watching' }),
    ...(commit !== before.commit.id && { commit: { id: commit, since: now }, reruns: [] }),
    ...(!(settled.ci && settled.comments) && { seen: { ci: ciNow, comments, changedAt: now } }),
    unsettled: before.unsettled.filter(({ lastApproval }) => lastApproval === seen.lastApproval),
  };
  const situation = { state, seen, rules, now, settled };
  const step = mergedByRalph
    ? watchBase(situation)
    : pull.state === 'open'
      ? followOpen(situation)
      : ({ kind: 'end', stage: pull.state } as const);
  return { state: { ...state, ...shownFor(step, state) }, step };
}

function shownFor(step: FollowStep, state: FollowState): Pick<FollowState, 'activity' | 'need'> {
  if (step.kind === 'need') return { activity: 'needs_person', need: step.need };
  if (step.kind === 'wait') return { activity: step.activity, need: null };
  if ('round' in step) return { activity: ROUND_ACTIVITIES[step.round.kind], need: null };
  if (step.kind === 'rerun') return { activity: 'rerunning', need: null };
  return { activity: step.kind === 'merge' ? 'merging' : state.activity, need: null };
}

/** Whether the step has nothing to do: it only waits, or names a need that has already been reported. */
export function isIdle(step: FollowStep, { reported }: FollowState): boolean {
  return step.kind === 'wait' || (step.kind === 'need' && reported.includes(needKey(step.need)));
}

function followOpen(situation: Situation): FollowStep {
  const { state, seen, now } = situation;
  const { round, replaced } = state;
  if (round) {
    if (!seen.run || seen.run.state === 'interrupted') return { kind: 'run_round', round };
    return seen.run.state === 'running'
      ? wait(ROUND_ACTIVITIES[round.kind])
      : { kind: 'end_round', round, run: seen.run };
  }
  if (replaced?.head === seen.pull.head.commit && now < replaced.until) return wait('awaiting_ci');

  // If one of these needs a person, the others still start their rounds. Only the merge waits for that
  // person.
  const steps = [forComments(situation), forBase(situation), forCi(situation)].filter(
    (step) => step !== undefined,
  );
  const work = steps.find(({ kind }) => kind === 'begin_round' || kind === 'rerun');
  return work ?? steps.find(({ kind }) => kind === 'need') ?? steps[0] ?? forMerge(situation);
}

function forComments(situation: Situation): FollowStep | undefined {
  const { state, seen, rules, settled } = situation;
  if (seen.comments.length === 0) return state.unsettled[0] && need('open_comment', state.unsettled[0].url);
  if (state.rounds.review >= rules.reviewRounds) return need('review_rounds', String(rules.reviewRounds));
  return settled.comments ? beginRound(situation, 'review') : wait('gathering_comments');
}

function forBase(situation: Situation): FollowStep | undefined {
  const { state, seen, rules, now } = situation;
  if (!seen.behind) return undefined;
  // Let CI finish before merging the base, or a busy base would restart CI for ever. A pull request with a
  // conflict gets no CI to wait for.
  const conflicts = seen.pull.mergeability === 'conflicts';
  if (!conflicts && seen.ci.result === 'pending' && now - state.commit.since <= LONGEST_CI_MS)
    return wait('awaiting_ci');
  // Merging a base that is broken would bring its failure into this branch.
  if (seen.incoming?.result === 'pending' && now - state.seen.changedAt <= LONGEST_CI_MS)
    return wait('awaiting_base');
  const broken =
    seen.incoming?.result === 'failed' ? seen.incoming.checks.filter(({ cancelled }) => !cancelled) : [];
  if (broken.length > 0) return need('base_fails', namesOf(broken));
  const failed = failedRound(situation, 'merge');
  if (failed) return need('merge_failed', failed.detail);
  if (state.rounds.merge >= Math.max(rules.ciRounds, 1))
    return need('conflict_rounds', String(state.rounds.merge));
  return beginRound(situation, 'merge');
}

function forCi(situation: Situation): FollowStep | undefined {
  const { state, seen, rules, now, settled } = situation;
  const { ci, baseCi } = seen;
  const age = now - state.commit.since;
  if (ci.result === 'none') return age > forgeLagMs(rules) ? need('no_checks') : wait('awaiting_ci');
  if (ci.result === 'pending')
    return age > LONGEST_CI_MS ? need('ci_stuck', namesOf(ci.checks)) : wait('awaiting_ci');
  if (ci.result === 'needs_person') return need('ci_approval', namesOf(ci.checks));
  // A quick check can end before a slow one has appeared.
  if (!settled.ci) return wait('awaiting_ci');
  if (ci.result === 'passed') return undefined;

  if (baseCi?.result === 'pending' && age <= LONGEST_CI_MS) return wait('awaiting_ci');
  const { own, shared } = compareFailures(ci, baseCi);
  if (own.length === 0) return need('base_fails', namesOf(shared));
  const rerun = rerunStep(own, situation);
  if (rerun) return rerun;
  // A cancelled check has no failure to repair.
  if (own.every(({ cancelled }) => cancelled)) return need('ci_stuck', namesOf(own));
  const failed = failedRound(situation, 'ci');
  if (failed) return need('ci_unrepaired', `${namesOf(own)}. ${failed.detail}`);
  if (state.rounds.ci < rules.ciRounds) return beginRound(situation, 'ci');
  const last = state.failedRounds.find(({ kind }) => kind === 'ci');
  return need('ci_rounds', last ? `${namesOf(own)}. The last repair failed: ${last.detail}` : namesOf(own));
}

function rerunStep(failed: readonly CiCheck[], { state, now }: Situation): FollowStep | undefined {
  const checks = rerunsDue(failed, state, now);
  if (checks === 'waiting') return wait('rerunning');
  return checks.length > 0 ? { kind: 'rerun', checks } : undefined;
}

function failedRound({ state, seen }: Situation, wanted: Round['kind']): { detail: string } | undefined {
  return state.failedRounds.find(
    ({ kind, head, base }) =>
      // A conflict that the agents could not resolve is still there after the base has moved on.
      kind === wanted &&
      head === seen.pull.head.commit &&
      (base === seen.base || seen.pull.mergeability === 'conflicts'),
  );
}

function beginRound({ state, seen, rules, now }: Situation, kind: Round['kind']): FollowStep {
  if (isSpent(budgetLeftFor(state, rules.budget))) return need('budget');
  if (state.backoff && now < state.backoff.until) return need('run_stopped', state.backoff.detail);
  if (seen.dayLeftUsd !== null && seen.dayLeftUsd <= 0) return wait('awaiting_budget');
  const comments = kind === 'review' ? seen.comments.slice(0, COMMENTS_PER_ROUND) : [];
  const round = {
    number: state.roundsStarted + 1,
    kind,
    head: seen.pull.head.commit,
    base: seen.base,
    comments,
  };
  return { kind: 'begin_round', round };
}

function forMerge({ state: { merging }, seen: { pull }, rules, now }: Situation): FollowStep {
  if (!rules.merge) return wait('awaiting_merge');
  if (pull.draft || pull.mergeability !== 'ready') return wait('awaiting_rules');
  const refusal = merging?.head === pull.head.commit && now < merging.retryAt && merging.refusal;
  return refusal ? need('merge_refused', refusal) : { kind: 'merge' };
}

function watchBase(situation: Situation): FollowStep {
  const { state, seen, rules, now, settled } = situation;
  const { ci, baseCi } = seen;
  const age = now - state.commit.since;
  const merged = { kind: 'end', stage: 'merged' } as const;
  if (age > LONGEST_CI_MS && ci.result !== 'failed') return merged;
  if (ci.result === 'none') return age > forgeLagMs(rules) ? merged : wait('awaiting_ci');
  if (ci.result === 'pending' || !settled.ci) return wait('awaiting_ci');
  if (ci.result !== 'failed') return merged;
  if (baseCi?.result === 'pending' && age <= LONGEST_CI_MS) return wait('awaiting_ci');
  // Many projects cancel a run on the base when a newer commit arrives.
  const broken = compareFailures(ci, baseCi).own.filter(({ cancelled }) => !cancelled);
  if (broken.length === 0 || !state.merging) return merged;
  return rerunStep(broken, situation) ?? { kind: 'revert', checks: namesOf(broken), merging: state.merging };
}
