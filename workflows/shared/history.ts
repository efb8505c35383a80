import { workflowInfo } from '@temporalio/workflow';

/** Short histories replay quickly after a crash, and are easy to read. */
const EVENTS_PER_HISTORY = 1000;
/** Just below the limits at which the server starts to warn. */
const MOST_EVENTS = 10_000;
const MOST_BYTES = 10_000_000;

/** Whether to continue as new at the next moment when no agent is active. */
export function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > EVENTS_PER_HISTORY;
}

/** Whether to start no more agents, so that such a moment comes. */
export function historyIsFull(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength > MOST_EVENTS || historySize > MOST_BYTES;
}
