// The phases of a round of work on a pull request.
import { lastFailure } from '../../domain/attempt/task-record.ts';
import { type PipelineState, withPipeline } from '../../domain/pipeline/pipeline.ts';
import { freeSlot } from '../../domain/run/state.ts';
import { commands, publishing } from '../shared/activities.ts';
import type { Run } from '../shared/run/run.ts';
import type { PhaseResult } from './phases.ts';

/** Merges what the round was asked to merge or, if a person has pushed meanwhile, that person's commits. */
export async function merge(run: Run, { pushedMeanwhile = [] }: PipelineState): Promise<PhaseResult> {
  const request = {
    runId: run.state.runId,
    slot: freeSlot(run.state),
    pushed: pushedMeanwhile.at(-1) ?? null,
  };
  const { hasTasks } = await run.during(commands.mergeIntoRound(request));
  return hasTasks ? 'loop' : 'push';
}

export async function push(run: Run, { pushedMeanwhile: merged = [] }: PipelineState): Promise<PhaseResult> {
  const { runId, records } = run.state;
  const setAside = records.flatMap((record) => {
    const failure = record.setAside && lastFailure(record);
    return failure ? { taskId: record.taskId, failure } : [];
  });
  const pushed = await run.during(publishing.pushRound({ runId, merged, setAside }));
  if ('obstacle' in pushed) return { code: 'publish_blocked', reason: 'held', obstacle: pushed.obstacle };
  if ('ahead' in pushed) {
    run.update(withPipeline(run.state, { pushedMeanwhile: [...merged, pushed.ahead.commit] }));
    return 'merge';
  }
  run.update(withPipeline(run.state, { repair: pushed.result }));
  return 'next';
}
