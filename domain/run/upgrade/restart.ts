import { NO_STATS, type Recheck } from '../../attempt/attempt.ts';
import { attemptEnded } from '../../attempt/end.ts';
import { elapsedMs } from '../spending/budget.ts';
import type { Usage } from '../spending/usage.ts';
import type { ActiveAgent, RunState } from '../state.ts';
import { agentEnded } from '../transitions.ts';

/** An agent that was active when an upgrade ended its workflow. */
export interface InterruptedAgent {
  agent: ActiveAgent;
  usage: Usage;
  /** Set if the attempt's work should be verified before any builder is paid again. */
  recheck: Recheck | null;
}

/**
 * The state with which a run's workflow is restarted after an upgrade. The interrupted agents use no attempt,
 * but their spending counts. The clock counts only the time up to `lastAliveAt`.
 */
export function stateForRestart(
  before: RunState,
  interrupted: readonly InterruptedAgent[],
  lastAliveAt: number,
): RunState {
  let state = before;
  for (const { agent, usage, recheck } of interrupted) {
    if (agent.role !== 'build') {
      state = agentEnded(state, agent, usage);
      continue;
    }
    const result = { outcome: { kind: 'stopped', recheck }, usage, stats: NO_STATS } as const;
    state = attemptEnded(state, { ...agent, cancelRequested: true }, result, lastAliveAt);
  }
  return { ...state, clock: { spentMs: elapsedMs(state.clock, lastAliveAt), since: null } };
}
