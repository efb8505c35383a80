// A worker cannot replay a workflow that an earlier version of ralph started. Before a worker polls a task
// queue, it replaces each such workflow with a new workflow that has the same id.
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import * as z from 'zod';
import type { Recheck } from '../../domain/attempt/attempt.ts';
import type { Snapshot } from '../../domain/run/snapshot.ts';
import { isClosed, type RunState } from '../../domain/run/state.ts';
import { formerAttemptInputSchema } from '../../domain/run/upgrade/migrations.ts';
import { type RunInput, SEARCH_ATTRIBUTES } from '../../workflows/shared/messages.ts';
import { childrenOf, describeOpen } from '../local/open-run.ts';
import { WORKFLOW_FORMAT } from './format.ts';

/** The value of `WorkflowIdConflictPolicy` in Temporal's API. */
const TERMINATE_EXISTING = 3;

export function hasOldFormat({ memo }: Pick<WorkflowExecutionDescription, 'memo'>): boolean {
  return memo?.workflowFormat === undefined;
}

/** Whether the snapshot is that of an earlier version's run, and the run has not ended. */
export function canRestartFrom(snapshot: Snapshot | null | undefined): snapshot is Snapshot {
  return !!snapshot?.migratedFrom && !isClosed(snapshot.state);
}

/** An open workflow of an earlier version. Its methods never act on a later workflow that has the same id. */
export class OldWorkflow {
  private constructor(
    private readonly client: Client,
    private readonly description: WorkflowExecutionDescription,
  ) {}

  static async find(client: Client, workflowId: string): Promise<OldWorkflow | undefined> {
    const open = await describeOpen(client, workflowId);
    return open && hasOldFormat(open) ? new OldWorkflow(client, open) : undefined;
  }

  /** Temporal's id for this execution, which is not the id of ralph's run. */
  get executionId(): string {
    return this.description.runId;
  }

  /** The open child workflows, and theirs. */
  private async descendants(): Promise<OldWorkflow[]> {
    const found: OldWorkflow[] = [];
    for (const workflowId of childrenOf(this.description)) {
      const open = await describeOpen(this.client, workflowId);
      if (!open) continue;
      const isFromEarlierHistory = open.startTime < this.description.startTime;
      if (open.parentExecution?.runId !== this.executionId && !isFromEarlierHistory) continue;
      const child = new OldWorkflow(this.client, open);
      found.push(child, ...(await child.descendants()));
    }
    return found;
  }

  async input(): Promise<unknown> {
    const { workflowService, options } = this.client;
    const { history } = await workflowService.getWorkflowExecutionHistory({
      namespace: options.namespace,
      execution: { workflowId: this.description.workflowId, runId: this.executionId },
      maximumPageSize: 1,
    });
    const { payloadCodecs, payloadConverter } = options.loadedDataConverter;
    let payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
    for (const codec of payloadCodecs) payloads = await codec.decode(payloads);
    return payloads[0] && payloadConverter.fromPayload(payloads[0]);
  }

  private async encode(value: unknown): Promise<Payload> {
    const { payloadCodecs, payloadConverter } = this.client.options.loadedDataConverter;
    let payloads = [payloadConverter.toPayload(value)];
    for (const codec of payloadCodecs) payloads = await codec.encode(payloads);
    return payloads[0] ?? {};
  }

  /** For each open attempt, by sequence number: why it began by verifying earlier work, if it did. */
  async rechecks(): Promise<Map<number, Recheck | null>> {
    const inputs = await Promise.all((await this.descendants()).map((child) => child.input()));
    const orders = inputs.flatMap((input) => formerAttemptInputSchema.safeParse(input).data?.order ?? []);
    return new Map(orders.map(({ key, recheck }) => [key.sequence, recheck]));
  }

  async terminate(): Promise<void> {
    await this.client.workflow
      .getHandle(this.description.workflowId, this.executionId)
      .terminate('ralph has been upgraded.')
      .catch((error) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
  }

  async restartRun(state: RunState, snapshot: Snapshot): Promise<void> {
    const { project = null } = z.object({ project: z.string() }).safeParse(await this.input()).data ?? {};
    const cancelled = !!this.description.raw.workflowExtendedInfo?.cancelRequested;
    await this.restart({
      state: { ...state, stopping: state.stopping || cancelled },
      // Events are keyed by revision, and those of the next revision may have been written already.
      revision: snapshot.revision + 1,
      project,
    } satisfies RunInput);
  }

  /**
   * One request terminates this workflow and starts the new one, so a kill cannot come between the two. The
   * request's id makes the server ignore a repeat by another process. The SDK's `start` cannot set that id.
   */
  async restart(input: unknown): Promise<void> {
    // The server would terminate the children too, but not before the new worker could get their tasks.
    for (const child of await this.descendants()) await child.terminate();
    const { workflowService, options } = this.client;
    const { workflowId, type, taskQueue, raw } = this.description;
    const { memo, searchAttributes } = raw.workflowExecutionInfo ?? {};
    const ownAttributes = Object.entries(searchAttributes?.indexedFields ?? {}).filter(([name]) =>
      SEARCH_ATTRIBUTES.some((own) => own === name),
    );
    await workflowService.startWorkflowExecution({
      namespace: options.namespace,
      identity: options.identity,
      requestId: this.executionId,
      workflowId,
      workflowIdConflictPolicy: TERMINATE_EXISTING,
      workflowType: { name: type },
      taskQueue: { name: taskQueue },
      input: { payloads: [await this.encode(input)] },
      memo: { fields: { ...memo?.fields, workflowFormat: await this.encode(WORKFLOW_FORMAT) } },
      searchAttributes: { indexedFields: Object.fromEntries(ownAttributes) },
      workflowTaskTimeout: raw.executionConfig?.defaultWorkflowTaskTimeout,
      userMetadata: raw.executionConfig?.userMetadata,
    });
  }
}
