import type { z } from 'zod';
import type { FailingChecks } from '../regressions/regression.ts';
import type { pipelineStateSchema } from '../run/schema.ts';
import type { RunSpec } from '../run/spec.ts';
import type { RunState } from '../run/state.ts';
import type { StopReason } from '../run/stop-reason.ts';
import type { branchReviewSchema, publicationSchema, publishObstacleSchema } from './schema.ts';

/** Each phase, and how views describe it. */
export const PHASES = {
  open: 'getting ready',
  interview: 'thinking of questions',
  research: 'researching',
  draft: 'writing the plan',
  analyze: 'looking for gaps',
  refine: 'refining the plan',
  revise: 'revising the plan',
  'approve-plan': 'showing the plan',
  adopt: 'committing the plan',
  merge: 'merging',
  loop: 'working through the plan',
  replenish: 'comparing the result with the PRD',
  review: 'reviewing the branch',
  'approve-push': 'asking before the push',
  scm: 'publishing the branch',
  push: 'pushing to the pull request',
  follow: 'starting to follow the pull request',
  end: 'finished',
} as const;
export type PhaseName = keyof typeof PHASES;

/** A whole pipeline, a round of work on its pull request, or a side job that runs only some of its phases. */
export const JOBS = ['pipeline', 'repair', 'interview', 'spec', 'seed', 'review', 'scm'] as const;
export type JobKind = (typeof JOBS)[number];

/** A side job has no branch or tasks of its own, and leaves the checkout's runs alone. */
export const isSideJob = (job: JobKind): boolean => job !== 'pipeline' && job !== 'repair';

export type PipelineState = z.infer<typeof pipelineStateSchema>;
export type BranchReview = z.infer<typeof branchReviewSchema>;
/** How publishing a branch ended. */
export type Publication = z.infer<typeof publicationSchema>;
/** Why publishing needs a person. */
export type PublishObstacle = z.infer<typeof publishObstacleSchema>;

/** One question to a read-only agent. An accepted answer is stored under `name`, and is never asked for again. */
export interface PipelineCall {
  kind: 'interview' | 'research' | 'draft' | 'analyze' | 'refine' | 'revise' | 'replenish' | 'review';
  name: string;
  /** For `revise`: what the person wants changed. */
  hint?: string;
  /** The topic for a researcher or a reviewer. */
  lens?: string;
}

export interface RouteChoices {
  generates: boolean;
  research: boolean;
  analyze: boolean;
  autonomous: boolean;
  /** The objective is small, so the draft is the only call to the planner. */
  small?: boolean;
  planApproved: boolean;
  approvePush: boolean;
  follow?: boolean;
}

/** The phases that a job goes through, in order. */
export function routeOf(
  job: JobKind,
  { generates, research, analyze, autonomous, small, planApproved, approvePush, follow }: RouteChoices,
): PhaseName[] {
  const scaffold: (PhaseName | false)[] = [
    research && !small && 'research',
    'draft',
    analyze && !small && 'analyze',
    analyze && !small && 'refine',
  ];
  const routes: Record<JobKind, (PhaseName | false)[]> = {
    pipeline: [
      ...(generates ? scaffold : []),
      !autonomous && !planApproved && 'approve-plan',
      generates && 'adopt',
      'loop',
      autonomous && !small && 'replenish',
      'review',
      approvePush && 'approve-push',
      'scm',
      !!follow && 'follow',
    ],
    repair: ['merge', 'loop', 'push'],
    interview: ['interview'],
    spec: scaffold,
    seed: ['draft'],
    review: ['review'],
    scm: ['scm'],
  };
  return ['open', ...routes[job].filter((phase) => phase !== false), 'end'];
}

const LOG_KEPT = 200;

export function withPipeline(state: RunState, change: Partial<PipelineState>): RunState {
  return { ...state, pipeline: state.pipeline && { ...state.pipeline, ...change } };
}

/** Whether the pipeline waits for a person to approve its plan, or to correct a draft that could not be adopted. */
export function isAtPlanGate({ stopReason }: Pick<RunState, 'stopReason'>): boolean {
  return stopReason?.code === 'plan_approval' || stopReason?.code === 'invalid_draft';
}

/** Enters the named phase, or the phase that follows `after` on the route. */
export function phaseEntered(state: RunState, to: PhaseName | { after: PhaseName }, now: number): RunState {
  const { route = [], log = [] } = state.pipeline ?? {};
  const phase = typeof to === 'string' ? to : (route[route.indexOf(to.after) + 1] ?? 'end');
  return withPipeline(state, {
    phase,
    approved: null,
    log: [...log, { phase, at: now, usage: state.usage }].slice(-LOG_KEPT),
  });
}

/** Whether a review blocks publishing: it has a P1 finding, or a reviewer gave no verdict. */
export function reviewObjects({ p1, failed }: Pick<BranchReview, 'p1' | 'failed'>): boolean {
  return p1 > 0 || failed.length > 0;
}

/**
 * For a finished round of work on a pull request: the last commit of the round's branch that the pull request
 * has. If that is the branch's tip, the branch can be deleted. Null for any other run.
 */
export function pushedTipOf(
  { options }: Pick<RunSpec, 'options'>,
  { stopReason }: Pick<RunState, 'stopReason'>,
): string | null {
  return stopReason?.code === 'repair_done'
    ? (stopReason.pushed ?? options.job?.repair?.head.commit ?? null)
    : null;
}

/** Why a pipeline stops after its last phase. */
export function finalStop(
  { job, unfinished, publication, review, repair }: PipelineState,
  failingChecks: FailingChecks | null,
): StopReason {
  if (job === 'repair')
    return unfinished ?? { code: 'repair_done', reason: 'done', pushed: repair?.pushed ?? null };
  if (job === 'review' && review && reviewObjects(review))
    return { code: 'review_failed', reason: 'red', review };
  const stop: StopReason = unfinished ?? {
    code: 'pipeline_done',
    reason: 'done',
    findings: review?.findings ?? null,
    ...(job === 'pipeline' && failingChecks && { failingChecks }),
  };
  return publication ? { ...stop, publication } : stop;
}
