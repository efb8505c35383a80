// Decides, from one poll, what to do for each issue of a backlog.
import type { RunProgress } from '../follow/observation.ts';
import { budgetLeftFor, type FollowState, isFollowed, isSpent } from '../follow/state.ts';
import { describeFollow } from '../follow/text.ts';
import { addUsage, NO_USAGE } from '../run/spending/usage.ts';
import {
  type BacklogItem,
  type BacklogRules,
  type BacklogState,
  dayLeftUsd,
  type WaitingIssue,
  withItem,
} from './state.ts';
import { OVER_BUDGET } from './text.ts';

/** One poll's view of an issue that the backlog has taken. */
export interface ItemObservation {
  number: number;
  /** The issue is open, and has the label. */
  wanted: boolean;
  /** The issue's pipeline or, while its pull request is followed, the round in progress. */
  run: RunProgress | null;
  follow: FollowState | null;
  /** A trusted person has commented since `lastComment`. */
  answered: boolean;
}

export interface BacklogObservation {
  date: string;
  items: ItemObservation[];
  waiting: WaitingIssue[];
  waitingCount: number;
}

export type BacklogStep =
  /** Starts the issue's pipeline, or continues it with any new comments. */
  | { kind: 'work'; number: number }
  | { kind: 'follow'; number: number }
  /** Stops the issue's pipeline and keeps its work. The issue moves to `stage`. */
  | { kind: 'halt'; number: number; stage: 'stopped' | 'queued' | 'needs_person' }
  | { kind: 'unfollow'; number: number };

/** The steps of `ralph backlog stop`. ralph keeps watching the CI of a merge that it has made. */
export function stoppingSteps({ items }: BacklogState): BacklogStep[] {
  return items.flatMap(({ number, stage }): BacklogStep[] => {
    if (stage === 'following') return [{ kind: 'unfollow', number }];
    return stage === 'working' || stage === 'needs_person'
      ? [{ kind: 'halt', number, stage: stage === 'working' ? 'queued' : stage }]
      : [];
  });
}

export function nextBacklogSteps(
  before: BacklogState,
  seen: BacklogObservation,
  rules: BacklogRules,
): { state: BacklogState; steps: BacklogStep[] } {
  const { date, waiting, waitingCount } = seen;
  let state: BacklogState = {
    ...before,
    trouble: null,
    day: before.day.date === date ? before.day : { date, spentUsd: 0 },
  };
  const observed = seen.items.flatMap((one) => {
    const item = before.items.find(({ number }) => number === one.number);
    return item ? [{ item: updated(item, one, rules), one }] : [];
  });
  for (const { item } of observed) state = withItem(state, item);
  state = { ...state, waiting, waitingCount };

  const daySpent = (dayLeftUsd({ rules, state }, date) ?? 1) <= 0;
  const steps = observed.flatMap(({ item, one }) => stepFor(item, one, daySpent) ?? []);
  if (daySpent) return { state, steps };

  const count = (test: (item: BacklogItem) => boolean): number => state.items.filter(test).length;
  let slots = rules.maxIssues - count(({ stage }) => stage === 'working');
  let pulls = rules.maxPulls - count(needsPullSlot);
  // Continue the issues that were already started before taking a new one.
  for (const { item, one } of observed)
    if (slots > 0 && shouldContinue(item, one) && (needsPullSlot(item) || pulls > 0)) {
      steps.push({ kind: 'work', number: item.number });
      slots--;
      pulls -= Number(!needsPullSlot(item));
    }
  if (state.items.some(({ holdsBacklog }) => holdsBacklog)) return { state, steps };
  const taken = waiting.filter(({ hold }) => hold === null).slice(0, Math.max(Math.min(slots, pulls), 0));
  return { state, steps: [...steps, ...taken.map(({ number }) => ({ kind: 'work' as const, number }))] };
}

/** Whether the issue has an open pull request, or is about to open one. */
function needsPullSlot({ stage, pull }: BacklogItem): boolean {
  return (
    stage === 'working' ||
    stage === 'queued' ||
    stage === 'following' ||
    (stage === 'needs_person' && pull !== null)
  );
}

function shouldContinue(
  { stage, pull }: BacklogItem,
  { wanted, answered, follow }: ItemObservation,
): boolean {
  if (!wanted || stage === 'working' || stage === 'following' || stage === 'merged') return false;
  return stage === 'stopped' ? !(pull && follow) : stage === 'queued' || answered;
}

/** Updates an issue from the latest state of its pipeline or pull request. */
function updated(
  item: BacklogItem,
  { run, follow, wanted }: ItemObservation,
  rules: BacklogRules,
): BacklogItem {
  if (follow && (item.stage === 'following' || item.stage === 'stopped')) {
    const stages = { merged: 'merged', reverted: 'ended', closed: 'ended', stopped: 'stopped' } as const;
    const usage = addUsage(follow.usage, (follow.round && run?.usage) || NO_USAGE);
    // A backlog that is started again follows its pull requests again, so that they get its new settings.
    const stage = follow.stage === 'open' || follow.stage === 'watching' ? item.stage : stages[follow.stage];
    return { ...item, stage, usage, summary: describeFollow(follow), pullNeedsPerson: follow.need !== null };
  }
  if (item.stage === 'following') return { ...item, stage: 'stopped' };
  if (item.stage === 'ended' && !wanted) return { ...item, stage: 'stopped', pull: null };
  if (item.stage === 'merged' && !wanted) return { ...item, closed: true };
  if (item.stage === 'merged' && item.closed)
    return { ...item, stage: 'ended', summary: 'The issue was reopened after its pull request was merged.' };
  if (!run || !['working', 'queued', 'needs_person'].includes(item.stage)) return item;

  const { usage, summary, questions, pull, state } = run;
  const stopped = (stage: BacklogItem['stage']): BacklogItem =>
    item.stage === 'working'
      ? { ...item, stage, usage, pull, summary, questions, holdsBacklog: state === 'unusable' }
      : { ...item, usage };
  // A person can also continue the run with `ralph requeue`.
  if (
    state === 'running' ||
    (state === 'done' && pull) ||
    (state === 'interrupted' && item.stage === 'working')
  )
    return { ...item, stage: 'working', usage, pull, summary, questions: [], holdsBacklog: false };
  if (state !== 'budget') return stopped('needs_person');
  // If the issue's own budget is not spent, the daily budget stopped the run.
  if (!isSpent(budgetLeftFor(run, rules.budget))) return stopped('queued');
  return item.stage === 'working' ? { ...stopped('needs_person'), summary: OVER_BUDGET } : item;
}

function stepFor(
  { number, stage, pull }: BacklogItem,
  { wanted, run, follow }: ItemObservation,
  daySpent: boolean,
): BacklogStep | undefined {
  if (stage === 'following')
    return !wanted && follow?.stage === 'open' ? { kind: 'unfollow', number } : undefined;
  // A merge closes the issue, and its result on the base must still be watched.
  if (stage === 'stopped')
    return pull && follow && (wanted || isFollowed(follow)) ? { kind: 'follow', number } : undefined;
  if (stage === 'merged' || stage === 'ended') return undefined;
  if (!wanted) return { kind: 'halt', number, stage: 'stopped' };
  if (stage !== 'working') return undefined;
  if (run?.state === 'done') return { kind: 'follow', number };
  if (daySpent) return { kind: 'halt', number, stage: 'queued' };
  return run?.state === 'running' ? undefined : { kind: 'work', number };
}
