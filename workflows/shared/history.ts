import { workflowInfo } from '@temporalio/workflow';

/** Short histories replay quickly after a crash, and are easy to read. */
const EVENTS_PER_HISTORY = 1000;
/** The server starts to warn just above 10,000 events or 10 MB. */
const FULL_FACTOR = 10;
const MOST_BYTES = 10_000_000;

/** Whether to continue as new at the next moment when that is possible. */
export function historyIsLong(events = EVENTS_PER_HISTORY): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > events || historyIsFull(events);
}

/** Whether to start no more work, so that continue-as-new becomes possible. */
export function historyIsFull(events = EVENTS_PER_HISTORY): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength > events * FULL_FACTOR || historySize > MOST_BYTES;
}
