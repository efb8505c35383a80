import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type * as z from 'zod';
import type { PollingWorkflows } from '../../../activities/forge/backend.ts';
import { backlogInputSchema } from '../../../domain/backlog/schema.ts';
import type { BacklogInput } from '../../../domain/backlog/state.ts';
import { UserError } from '../../../domain/errors.ts';
import {
  isOpen,
  POLLING_MESSAGES,
  type PollingInput,
  type Subject,
  subjectOf,
} from '../../../domain/follow/polling.ts';
import { followInputSchema } from '../../../domain/follow/schema.ts';
import { type FollowSpec, followSpecSchema } from '../../../domain/follow/spec.ts';
import type { FollowInput } from '../../../domain/follow/state.ts';
import { isSignedObject } from '../../../domain/run/signed-payload.ts';
import { pollingWorkflowId, signalPollingWorkflow } from '../../../worker/engine/polling-workflows.ts';
import type { Repository } from '../../../workspace/remote/repository.ts';
import { sendUntil } from './confirm.ts';

const SPEC = 'follow spec';
const QUERY_TIMEOUT_MS = 30_000;

/** The backlog and the followed pull requests of a repository that a team's workers serve. */
export class TeamWorkflows implements PollingWorkflows {
  constructor(
    protected readonly repository: Repository,
    protected readonly client: Client,
  ) {}

  /** The hosts share no disk, so the reference is the spec itself, sealed with the team's key. */
  async storeSpec(spec: FollowSpec): Promise<string> {
    return (await this.repository.key.seal(spec, SPEC)).toString('base64');
  }

  async readSpec(reference: string): Promise<FollowSpec> {
    const spec = await this.repository.key.unseal(Buffer.from(reference, 'base64'), SPEC, followSpecSchema);
    if (spec) return spec;
    throw new UserError('The settings were not sealed with this team key.', 'Compare the keys.');
  }

  readFollow(pull: number): Promise<FollowInput | null> {
    return this.query(pull, followInputSchema);
  }

  readBacklog(): Promise<BacklogInput | null> {
    return this.query('backlog', backlogInputSchema);
  }

  start(input: PollingInput): Promise<void> {
    return sendUntil(
      () => signalPollingWorkflow(this.client, this.repository.queue, input, 'restart'),
      async () => ((await this.read(subjectOf(input)))?.revision ?? 0) >= input.revision,
    );
  }

  async stop(subject: Subject): Promise<void> {
    const isClosed = (input: PollingInput | null): boolean => !input || !isOpen(input);
    const input = await this.read(subject);
    if (input && !isClosed(input))
      await sendUntil(
        () => signalPollingWorkflow(this.client, this.repository.queue, input, 'stop'),
        async () => isClosed(await this.read(subject)),
      );
  }

  private read(subject: Subject): Promise<PollingInput | null> {
    return subject === 'backlog' ? this.readBacklog() : this.readFollow(subject);
  }

  private async query<Input>(subject: Subject, schema: z.ZodType<Input>): Promise<Input | null> {
    const handle = this.client.workflow.getHandle(pollingWorkflowId(this.repository.queue, subject));
    try {
      const answer = await this.client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () =>
        handle.query(POLLING_MESSAGES.input),
      );
      if (isSignedObject(answer)) return schema.parse(answer);
      throw new UserError(
        "The answer is not signed with the team's key.",
        'Find out who else polls its task queue.',
      );
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return null;
      throw error;
    }
  }
}
