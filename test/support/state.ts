import { NO_BUDGET } from '../../domain/run/spending/budget.ts';
import { initialState } from '../../domain/run/state.ts';

/** The state of a run that has just begun, with these changes. */
export function stateOf({ limits = {}, ...changes } = {}) {
  const state = initialState({
    runId: 'run',
    startedAt: 0,
    providers: ['claude'],
    reviewer: null,
    reviewEach: false,
    reviewEnabled: true,
    preparationSteps: [],
    autonomous: false,
    diagnoses: false,
    hooks: [],
    notifies: false,
    limits: { iterations: null, attemptsPerTask: 3, parallel: 1, ...NO_BUDGET, ...limits },
    records: [],
    hasProjectCheck: true,
  });
  return { ...state, ...changes };
}
