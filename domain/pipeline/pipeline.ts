import type { RunState } from '../run/state.ts';
import type { Ending } from '../run/stop-reason.ts';
import type { Usage } from '../run/usage.ts';
import { listed, plural } from '../text.ts';

/** Each phase, and what a person is told that it does. */
export const PHASES = {
  open: 'getting ready',
  interview: 'thinking of questions',
  research: 'researching',
  draft: 'writing the plan',
  analyze: 'looking for gaps',
  refine: 'refining the plan',
  'approve-plan': 'showing the plan',
  adopt: 'committing the plan',
  loop: 'working through the plan',
  replenish: 'holding the result against the PRD',
  review: 'reviewing the branch',
  'approve-push': 'asking before the push',
  scm: 'publishing the branch',
  end: 'finished',
} as const;
export type PhaseName = keyof typeof PHASES;

/** A pipeline, or some of its phases alone. */
export const JOBS = ['pipeline', 'interview', 'spec', 'seed', 'review', 'scm'] as const;
export type JobKind = (typeof JOBS)[number];

export interface PipelineState {
  /** Names its folder. It is the id of its first run, and stays when it is resumed. */
  id: string;
  job: JobKind;
  /** The phases to go through. Replenishing and the review may go back to the loop. */
  route: PhaseName[];
  phase: PhaseName;
  /** Each stay in a phase, with the run's usage when it began. */
  log: { phase: PhaseName; at: number; usage: Usage }[];
  /** How often the review and replenishing may still add tasks. */
  fixRoundsLeft: number;
  refillsLeft: number;
  /** The gate that a person has opened. */
  approved: PhaseName | null;
  force: boolean;
  /** Why the loop last ended, if not with all done. */
  unfinished: Ending | null;
  review: { commit: string; p1: number; findings: number; failed: string[] } | null;
  delivery: Delivery | null;
}

export interface Delivery {
  urls: string[];
  message: string;
  next: string;
}

export interface RouteChoices {
  generates: boolean;
  research: boolean;
  analyze: boolean;
  autonomous: boolean;
  planApproved: boolean;
  approvePush: boolean;
}

export function routeOf(
  job: JobKind,
  { generates, research, analyze, autonomous, planApproved, approvePush }: RouteChoices,
): PhaseName[] {
  const scaffold: (PhaseName | false)[] = [
    research && 'research',
    'draft',
    analyze && 'analyze',
    analyze && 'refine',
  ];
  const routes: Record<JobKind, (PhaseName | false)[]> = {
    pipeline: [
      ...(generates ? scaffold : []),
      ...([
        !autonomous && !planApproved && 'approve-plan',
        generates && 'adopt',
        'loop',
        autonomous && 'replenish',
        'review',
      ] as const),
      ...([approvePush && 'approve-push', 'scm'] as const),
    ],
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

/** Enters a phase: the one named, or else the one after `after` on the route. */
export function entered(state: RunState, to: PhaseName | { after: PhaseName }, now: number): RunState {
  const { route = [], log = [] } = state.pipeline ?? {};
  const phase = typeof to === 'string' ? to : (route[route.indexOf(to.after) + 1] ?? 'end');
  return withPipeline(state, {
    phase,
    approved: null,
    log: [...log, { phase, at: now, usage: state.usage }].slice(-LOG_KEPT),
  });
}

/** What a review has left in the way of publishing. */
export function objection({ review }: Pick<PipelineState, 'review'>): string | undefined {
  const parts = [
    !!review?.p1 && `${plural(review.p1, 'P1 finding')} remain${review.p1 === 1 ? 's' : ''}`,
    !!review?.failed.length && `the ${listed(review.failed)} review gave no verdict`,
  ].filter(Boolean);
  return parts.length > 0 ? parts.join(', and ') : undefined;
}

export function lastEnding(pipeline: PipelineState): Ending {
  const { job, unfinished, delivery, review } = pipeline;
  const objected = job === 'review' && objection(pipeline);
  if (objected)
    return {
      reason: 'red',
      message: `The review objects: ${objected}.`,
      next: 'Put that right and try again. `ralph run --review --force` starts regardless.',
    };
  const message =
    delivery?.message ??
    (review ? `The review has ${plural(review.findings, 'finding')}, and no P1.` : 'The draft is ready.');
  if (!unfinished) return { reason: 'done', message, next: delivery?.next ?? 'Read them above.' };
  return { ...unfinished, message: [delivery?.message, unfinished.message].filter(Boolean).join(' ') };
}
