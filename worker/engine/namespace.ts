import type { Client, Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { SEARCH_ATTRIBUTES } from '../../workflows/shared/messages.ts';

/** The default is a day, which would lose a weekend's run before it is looked at. */
const RETENTION_SECONDS = 90 * 86_400;
const KEYWORD = 2;

/** For the embedded engine only: the retention of a user's own server is theirs to set. */
export async function keepHistories({ workflowService, options: { namespace } }: Client): Promise<void> {
  const { config } = await workflowService.describeNamespace({ namespace });
  if (Number(config?.workflowExecutionRetentionTtl?.seconds) >= RETENTION_SECONDS) return;
  await workflowService.updateNamespace({
    namespace,
    config: { workflowExecutionRetentionTtl: msToTs(RETENTION_SECONDS * 1000) },
  });
}

/** Whether the server has ralph's search attributes. Missing ones are asked for, to be used from the next run on. */
export async function hasSearchAttributes({ connection, options: { namespace } }: Client): Promise<boolean> {
  const { operatorService } = connection as Connection;
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = SEARCH_ATTRIBUTES.filter((name) => !(name in customAttributes));
    if (missing.length === 0) return true;
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch {
    // They only help to find runs in the web UI, and not every account may add them.
  }
  return false;
}
