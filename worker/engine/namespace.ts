import type { Client, Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { SEARCH_ATTRIBUTES } from '../../workflows/shared/messages.ts';

/** Temporal's default is one day, which would delete the history of a weekend's run before Monday. */
const RETENTION_SECONDS = 90 * 86_400;
const KEYWORD = 2;

/** Extends the retention of histories. Call this only for the embedded server, never for a user's own. */
export async function keepHistories({ workflowService, options: { namespace } }: Client): Promise<void> {
  const { config } = await workflowService.describeNamespace({ namespace });
  if (Number(config?.workflowExecutionRetentionTtl?.seconds) >= RETENTION_SECONDS) return;
  await workflowService.updateNamespace({
    namespace,
    config: { workflowExecutionRetentionTtl: msToTs(RETENTION_SECONDS * 1000) },
  });
}

/** Whether the server has ralph's search attributes. Any that are missing are added for later runs. */
export async function hasSearchAttributes({ connection, options: { namespace } }: Client): Promise<boolean> {
  const { operatorService } = connection as Connection;
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = SEARCH_ATTRIBUTES.filter((name) => !(name in customAttributes));
    if (missing.length === 0) return true;
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch {
    // Not every account may add search attributes. They only help to find runs in the web UI, so go on without.
  }
  return false;
}
