import type { BacklogStep } from '../../domain/backlog/next-steps.ts';
import type { BacklogInput, BacklogItem, BacklogState } from '../../domain/backlog/state.ts';
import type { FollowStep } from '../../domain/follow/next-step.ts';
import type { RunProgress } from '../../domain/follow/observation.ts';
import type { PollingInput } from '../../domain/follow/polling.ts';
import type { FollowInput, FollowStart, FollowState, Need, Round } from '../../domain/follow/state.ts';
import type { CiCheck } from '../../domain/forge/forge.ts';

type OnPull<More = object> = { input: FollowInput } & More;
type OnBacklog<More = object> = { input: BacklogInput } & More;
type Merging = NonNullable<FollowState['merging']>;

/** Each activity but the poll returns the pull request's new state. */
export interface PullActivities {
  /** Returns once there is something to do or to record. `head` and `base` are the commits that it saw. */
  pollPull(request: OnPull): Promise<{ state: FollowState; step: FollowStep; head: string; base: string }>;
  rerunChecks(request: OnPull<{ checks: CiCheck[] }>): Promise<FollowState>;
  reportNeed(request: OnPull<{ need: Need }>): Promise<FollowState>;
  runRound(request: OnPull<{ round: Round }>): Promise<FollowState>;
  endRound(request: OnPull<{ round: Round; run: RunProgress }>): Promise<FollowState>;
  mergePull(request: OnPull<{ merging: Merging }>): Promise<FollowState>;
  revertPull(request: OnPull<{ merging: Merging; checks: string }>): Promise<FollowState>;
  endFollow(request: OnPull<{ stage: 'merged' | 'reverted' | 'closed' | 'stopped' }>): Promise<FollowState>;
}

/** Each activity but the poll returns the new state of one issue. */
export interface BacklogActivities {
  /** Returns once there is something to do or to record. `outdated` are the issues whose comment needs an edit. */
  pollBacklog(request: OnBacklog): Promise<{ state: BacklogState; steps: BacklogStep[]; outdated: number[] }>;
  workOnIssue(request: OnBacklog<{ number: number }>): Promise<BacklogItem>;
  followIssue(request: OnBacklog<{ item: BacklogItem }>): Promise<BacklogItem>;
  haltIssue(request: OnBacklog<{ item: BacklogItem; stage: BacklogItem['stage'] }>): Promise<BacklogItem>;
  unfollowIssue(request: OnBacklog<{ item: BacklogItem; stopping: boolean }>): Promise<BacklogItem>;
  showProgress(request: OnBacklog<{ item: BacklogItem }>): Promise<BacklogItem>;
}

export interface ForgeActivities extends PullActivities, BacklogActivities {
  savePolling(request: { input: PollingInput }): Promise<object>;
  reportTrouble(request: { input: PollingInput; message: string }): Promise<object>;
  /** For a pipeline that has opened its pull request. */
  startFollowing(request: { runId: string; start: Omit<FollowStart, 'title'> }): Promise<{ runId: string }>;
}
