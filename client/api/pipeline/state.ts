import { type PipelineState, routeOf } from '../../../domain/pipeline/pipeline.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import type { RunState } from '../../../domain/run/state.ts';

/**
 * The state that a pipeline starts with. A restarted pipeline continues in its last phase, and keeps its
 * agents' answers.
 */
export function firstPipelineState(
  spec: RunSpec,
  last: RunState | null,
  resumed: boolean,
): PipelineState | null {
  const { job, plan } = spec.options;
  if (!job) return null;
  const route = routeOf(job.kind, {
    generates: plan === undefined,
    research: !job.skipResearch,
    analyze: !job.skipAnalyze,
    autonomous: spec.autonomous,
    small: job.small,
    follow: job.follow,
    planApproved: !!job.planApproved,
    approvePush: !!job.approvePush || spec.pipeline.approvePush,
  });
  const before = last?.pipeline;
  const rounds = { fixRoundsLeft: spec.pipeline.fixRounds, refillsLeft: spec.pipeline.refills };
  const force = !!job.force;
  // A restarted round begins at `merge`, and works out what is left to merge and push. That needs no agent.
  if (before?.job === 'repair')
    return { ...before, phase: 'merge', unfinished: null, pushedMeanwhile: [], repair: undefined };
  if (before?.phase === 'revise' && route.includes('approve-plan')) return { ...before, route, force };
  if (before && (resumed || route.includes(before.phase) || before.phase === 'approve-plan')) {
    // A pipeline that was past the loop returns to it, to pick up a person's later changes. That needs no
    // agent.
    const late = route.indexOf(before.phase) > route.indexOf('loop');
    const phase = late
      ? 'loop'
      : route.includes(before.phase)
        ? before.phase
        : route.includes('adopt')
          ? 'adopt'
          : 'loop';
    const adopted =
      before.route.includes('adopt') || !route.includes('adopt')
        ? route
        : route.filter((name) => name !== 'adopt');
    return {
      ...before,
      ...(last?.stopReason?.reason === 'done' && rounds),
      route: adopted,
      phase,
      force,
      approved: null,
    };
  }
  return {
    id: spec.runId,
    job: job.kind,
    route,
    phase: 'open',
    force,
    log: [{ phase: 'open', at: Date.now(), usage: NO_USAGE }],
    ...rounds,
    approved: null,
    unfinished: null,
    review: null,
    publication: null,
  };
}
