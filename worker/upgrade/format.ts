/** A worker cannot replay the history of a workflow that has another format. */
export const WORKFLOW_FORMAT = 2;

/** Runs and sessions are started with this memo. Workflows of format 1 do not have it. */
export const FORMAT_MEMO = { workflowFormat: WORKFLOW_FORMAT };
