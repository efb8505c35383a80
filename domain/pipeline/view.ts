import { phaseOf, type RunState } from '../run/state.ts';
import type { Ending } from '../run/stop-reason.ts';
import { tokensOf, type Usage } from '../run/usage.ts';
import type { PhaseName, PipelineState } from './pipeline.ts';

/** What `.ralph/pipelines/ID/pipeline.json` holds. */
export interface PipelineView extends Pick<PipelineState, 'id' | 'job' | 'phase' | 'review'> {
  version: 1;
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
  ending: Ending | null;
}

export function pipelineView(
  state: RunState,
  pipeline: PipelineState,
  names: { title: string; branch: string },
  now: number,
): PipelineView {
  const { id, job, phase, log, review, delivery } = pipeline;
  const phases = log.flatMap(({ phase: name, at, usage }, index) => {
    const next = log[index + 1] ?? { at: now, usage: state.usage };
    const costUsd = next.usage.costUsd === null ? null : next.usage.costUsd - (usage.costUsd ?? 0);
    const tokens = tokensOf(next.usage) - tokensOf(usage);
    return name === 'end'
      ? []
      : { name, startedAt: new Date(at).toISOString(), durationMs: next.at - at, tokens, costUsd };
  });
  const urls = delivery?.urls ?? [];
  return {
    version: 1,
    id,
    job,
    ...names,
    phase,
    phases,
    review,
    urls,
    state: phaseOf(state),
    usage: state.usage,
    url: urls.at(-1) ?? null,
    ending: state.ending,
  };
}
