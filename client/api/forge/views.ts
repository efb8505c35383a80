// A backlog and followed pull requests, as every view shows them. On this machine they are read from files.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  type BacklogInput,
  type BacklogItem,
  localDate,
  type WaitingIssue,
} from '../../../domain/backlog/state.ts';
import { describeBacklog, describeItem, describeWaiting, ITEM_LABELS } from '../../../domain/backlog/text.ts';
import { ROUND_ACTIVITIES } from '../../../domain/follow/next-step.ts';
import { type FollowInput, type FollowState, isFollowed, runNameOf } from '../../../domain/follow/state.ts';
import { describeFollow } from '../../../domain/follow/text.ts';
import type { Usage } from '../../../domain/run/spending/usage.ts';
import { isServed } from '../../../worker/supervisor/records.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { ForgeRecords } from '../../../workspace/store/forge-records.ts';
import { openCheckout } from '../context.ts';
import { type ForgeTarget, withWorkflows } from './target.ts';

export { isFollowed };

export interface PullView
  extends Pick<
    FollowState,
    'number' | 'url' | 'title' | 'issue' | 'stage' | 'activity' | 'usage' | 'inBacklog'
  > {
  /** What is happening, or what a person needs to do. */
  summary: string;
  needsPerson: boolean;
  merges: boolean;
  rounds: { ci: number; review: number };
  /** What to give to `--run`, while a round is at work. */
  run: string | null;
  /** Why nothing is happening, if so. */
  trouble: string | null;
}

export interface IssueView extends Pick<BacklogItem, 'number' | 'title' | 'url' | 'pull'> {
  stage: BacklogItem['stage'] | 'waiting';
  /** The stage in words. */
  label: string;
  summary: string;
  needsPerson: boolean;
  branch: string | null;
  usage: Usage | null;
}

export interface BacklogView {
  label: string;
  state: 'running' | 'stopped' | 'interrupted';
  summary: string;
  merges: boolean;
  maxIssues: number;
  maxPulls: number;
  spentTodayUsd: number;
  dailyCostUsd: number | null;
  trouble: string | null;
  /** The issues that have been taken, followed by the next ones that wait. */
  issues: IssueView[];
  /** How many more are waiting. */
  unlisted: number;
}

const NO_WORKER = 'No worker is running, for example after a reboot. Start one with `ralph watchdog`.';
const WATCH_MS = { local: 200, team: 1500 };

export function pullView({ state, rules }: FollowInput, served: boolean): PullView {
  const { number, url, title, issue, stage, activity, usage, inBacklog, rounds, need, trouble } = state;
  return {
    ...{ number, url, title, issue, stage, activity, usage, inBacklog },
    summary: describeFollow(state),
    needsPerson: !!need && (stage === 'open' || stage === 'reverted'),
    merges: rules.merge,
    rounds: { ci: rounds.ci, review: rounds.review },
    run:
      stage === 'open' && Object.values<string>(ROUND_ACTIVITIES).includes(activity)
        ? runNameOf(number)
        : null,
    trouble: isFollowed(state) && !served ? NO_WORKER : (trouble?.message ?? null),
  };
}

function takenView(item: BacklogItem): IssueView {
  const { number, title, url, pull, stage, branch, usage } = item;
  const needsPerson =
    stage === 'needs_person' || stage === 'ended' || (stage === 'following' && item.pullNeedsPerson);
  const label = needsPerson ? ITEM_LABELS.needs_person : ITEM_LABELS[stage];
  return { number, title, url, pull, stage, label, summary: describeItem(item), needsPerson, branch, usage };
}

function waitingView(issue: WaitingIssue, label: string): IssueView {
  const { number, title, url, hold } = issue;
  const needsPerson = hold !== null && hold !== 'blocked';
  const summary = describeWaiting(issue, label);
  return {
    number,
    title,
    url,
    pull: null,
    stage: 'waiting',
    label: needsPerson ? 'not taken' : 'waiting',
    summary,
    needsPerson,
    branch: null,
    usage: null,
  };
}

export function backlogView(input: BacklogInput, served: boolean): BacklogView {
  const { rules, state } = input;
  const { label, merge: merges, maxIssues, maxPulls, dailyCostUsd } = rules;
  const spentTodayUsd = state.day.date === localDate(Date.now()) ? state.day.spentUsd : 0;
  const holder = state.items.find(({ holdsBacklog }) => holdsBacklog);
  const held = holder
    ? `No new issue is taken, because whatever stopped #${holder.number} would stop it too. Fix that, then run \`ralph backlog start\` again.`
    : spentTodayUsd >= (dailyCostUsd ?? Number.POSITIVE_INFINITY)
      ? "Today's budget is spent. The work continues after midnight."
      : null;
  return {
    ...{ label, merges, maxIssues, maxPulls, dailyCostUsd, spentTodayUsd },
    state: state.stopped ? 'stopped' : served ? 'running' : 'interrupted',
    summary: describeBacklog(input),
    trouble: state.stopped ? null : served ? (state.trouble?.message ?? held) : NO_WORKER,
    issues: [...state.items.map(takenView), ...state.waiting.map((issue) => waitingView(issue, label))],
    unlisted: Math.max(state.waitingCount - state.waiting.length, 0),
  };
}

const isServedAt = ({ cwd, remote }: ForgeTarget): boolean => !!remote || isServed(openCheckout(cwd).forge);

/** Null if no backlog has been started. */
export async function readBacklog(target: ForgeTarget): Promise<BacklogView | null> {
  const input = target.remote
    ? await withWorkflows(
        target,
        () => {},
        (workflows) => workflows.readBacklog(),
      )
    : new ForgeRecords(openCheckout(target.cwd)).backlog.read();
  return input && backlogView(input, isServedAt(target));
}

/** The pull requests that this checkout follows or has followed. */
export function listFollowedPulls(checkout: Checkout): PullView[] {
  const pulls = new ForgeRecords(checkout).pulls();
  const served = pulls.length > 0 && isServed(checkout.forge);
  return pulls.map((input) => pullView(input, served));
}

/** Calls `show` whenever the pull request changes. Returns once it is no longer followed, or needs a person. */
export function watchPull(
  target: ForgeTarget,
  number: number,
  show: (view: PullView) => void,
): Promise<PullView | null> {
  return withWorkflows(
    target,
    () => {},
    async (workflows) => {
      for (let shown: PullView | undefined; ; await sleep(WATCH_MS[target.remote ? 'team' : 'local'])) {
        const input = await workflows.readFollow(number);
        if (!input) return null;
        const view = pullView(input, isServedAt(target));
        if (!isDeepStrictEqual(view, shown)) show(view);
        shown = view;
        if (!isFollowed(view) || view.needsPerson || view.trouble === NO_WORKER) return view;
      }
    },
  );
}
