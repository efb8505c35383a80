import type { CheckVerdict } from '../../activities/contract.ts';
import { freeSlot } from '../../domain/run/state.ts';
import { commands } from '../shared/activities.ts';
import type { Run } from '../shared/run/run.ts';

export function tryProject({ state }: Run, commit: string): Promise<CheckVerdict> {
  const summary = `Set-up, checks and a trial commit on ${commit.slice(0, 7)}`;
  return commands.tryProject.executeWithOptions({ summary }, [
    { runId: state.runId, slot: freeSlot(state), commit },
  ]);
}

export function checkProject({ state }: Run, commit: string): Promise<CheckVerdict> {
  const summary = `Project check on ${commit.slice(0, 7)}`;
  return commands.checkProject.executeWithOptions({ summary }, [
    { runId: state.runId, slot: freeSlot(state), commit },
  ]);
}
