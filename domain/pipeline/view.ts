import type { AdviceContext } from '../reporting/advice.ts';
import { describeStop, type StopText } from '../reporting/text/stop.ts';
import { tokensOf, type Usage } from '../run/spending/usage.ts';
import { phaseOf, type RunState } from '../run/state.ts';
import type { PhaseName, PipelineState } from './pipeline.ts';

/** The contents of `.ralph/pipelines/ID/pipeline.json`. */
export interface PipelineView extends Pick<PipelineState, 'id' | 'job' | 'phase' | 'review'> {
  version: 1;
  /** The name of the named run that it belongs to. */
  name?: string;
  title: string;
  branch: string;
  state: string;
  phases: {
    name: PhaseName;
    startedAt: string;
    durationMs: number;
    tokens: number;
    costUsd: number | null;
  }[];
  usage: Usage;
  url: string | null;
  urls: string[];
  /** The stop reason in words, under its documented JSON name. */
  ending: StopText | null;
}

export function pipelineView(
  state: RunState,
  pipeline: PipelineState,
  spec: AdviceContext,
  now: number,
): PipelineView {
  const { title = '', head: branch = spec.branch } = spec.options.job ?? {};
  const { id, job, phase, log, review, publication } = pipeline;
  const phases = log.flatMap(({ phase: name, at, usage }, index) => {
    const next = log[index + 1] ?? { at: now, usage: state.usage };
    const costUsd = next.usage.costUsd === null ? null : next.usage.costUsd - (usage.costUsd ?? 0);
    const tokens = tokensOf(next.usage) - tokensOf(usage);
    return name === 'end'
      ? []
      : { name, startedAt: new Date(at).toISOString(), durationMs: next.at - at, tokens, costUsd };
  });
  const urls = publication?.urls ?? [];
  return {
    version: 1,
    id,
    job,
    name: spec.options.name,
    title,
    branch,
    phase,
    phases,
    review,
    urls,
    state: phaseOf(state),
    usage: state.usage,
    url: urls.at(-1) ?? null,
    ending: state.stopReason && describeStop(state.stopReason, spec),
  };
}
