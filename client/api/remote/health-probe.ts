import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { rootCause } from '@temporalio/common';
import { messageOf } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { teamCodec } from '../../../worker/engine/codec.ts';
import { connectClient } from '../../../worker/engine/connect.ts';
import { childrenOf, describeOpen } from '../../../worker/local/open-run.ts';
import type { Repository } from '../../../workspace/remote/repository.ts';
import { noWorkersError, requireCluster } from './cluster.ts';

const REQUEST_TIMEOUT_MS = 5000;
/** How long a result is reused. Looking for failures takes one request to Temporal for each agent. */
const CACHE_MS = 10_000;
const UNREPORTED_ATTEMPTS = 3;

export interface RunHealth {
  open: boolean;
  trouble: string | null;
}

/**
 * Finds an activity that keeps failing in the workflow or its children. A host that cannot push has no other
 * way to report the problem.
 */
async function repeatedFailureIn(client: Client, workflowId: string): Promise<string | null> {
  const open = await describeOpen(client, workflowId);
  const stuck = open?.raw.pendingActivities?.find(
    ({ attempt, lastFailure }) =>
      (attempt ?? 0) > UNREPORTED_ATTEMPTS && lastFailure?.applicationFailureInfo?.type === 'Obstacle',
  );
  if (stuck) return oneLine(`On ${stuck.lastWorkerIdentity}: ${stuck.lastFailure?.message}`, 500);
  const found = await Promise.all(childrenOf(open).map((child) => repeatedFailureIn(client, child)));
  return found.find(Boolean) ?? null;
}

async function failureOf(client: Client, workflowId: string): Promise<string | null> {
  const handle = client.workflow.getHandle(workflowId);
  try {
    if ((await handle.describe()).status.name === 'FAILED') await handle.result();
    return null;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    return oneLine(`The workflow failed: ${rootCause((error as Error).cause) ?? messageOf(error)}`, 500);
  }
}

/**
 * Asks Temporal for what a team run's pushed records cannot show: whether the run is open, and whether it is
 * stuck.
 */
export class HealthProbe {
  private client: Client | undefined;
  private last: (RunHealth & { at: number }) | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly workflowId: string,
  ) {}

  async look(): Promise<RunHealth> {
    try {
      this.client ??= await connectClient(requireCluster(), teamCodec(this.repository.key));
      const { client, repository, workflowId, last } = this;
      return await client.withDeadline(Date.now() + REQUEST_TIMEOUT_MS, async () => {
        const open = !!(await describeOpen(client, workflowId));
        if (last?.open === open && Date.now() - last.at < CACHE_MS) return last;
        const noWorkers = open && (await noWorkersError(client, repository));
        const trouble = noWorkers
          ? `${noWorkers.message} ${noWorkers.next}`
          : await (open ? repeatedFailureIn : failureOf)(client, workflowId);
        this.last = { open, trouble, at: Date.now() };
        return this.last;
      });
    } catch (error) {
      return {
        open: true,
        trouble: `Showing the state that the workers last pushed. ${oneLine(messageOf(error), 300)}`,
      };
    }
  }
}
