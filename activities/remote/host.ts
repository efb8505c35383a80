import { ApplicationFailure, Context } from '@temporalio/activity';
import type { AgentInput, AttemptInput } from '../../domain/attempt/attempt.ts';
import { LEASE_LOST, type WorkerLease } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { discardSteps } from '../../workspace/process/step.ts';
import { BranchClone } from '../../workspace/remote/branch-clone.ts';
import type { Repository } from '../../workspace/remote/repository.ts';
import { unpackWork, WORK_IN_PROGRESS } from '../../workspace/remote/work-in-progress.ts';
import { stopReadOnlyAgent } from '../agents/read-only.ts';
import type { Activities, ForgeActivities, InRun, LeaseActivities, TeamActivities } from '../contract.ts';
import type { Backend } from '../forge/backend.ts';
import { forgeActivities } from '../forge/index.ts';
import { activitiesOf, notThisRun } from '../index.ts';
import { saveUnlandedWork } from '../worktrees/capture/index.ts';
import { STEPS } from '../worktrees/slot.ts';
import { type ActivityWrapper, activityWrapper } from '../wrapper.ts';
import { EXCHANGES } from './exchange.ts';
import type { HostedRun } from './hosted-run.ts';
import { type ActiveLease, Leases } from './leases.ts';
import { type AdaptSpec, HostedRuns } from './runs.ts';

type LeasedRequest = InRun & { lease?: WorkerLease; input?: AgentInput & { freesSlot?: boolean } };

const leaseOf = (request: unknown): WorkerLease | undefined =>
  (request as LeasedRequest).lease ?? (request as LeasedRequest).input?.lease;

export const isAttempt = (input: AgentInput | undefined): input is AttemptInput => !!input && 'task' in input;

/** A team worker's machine. It runs the same activities as a local worker, each between a fetch and a push. */
export class Host {
  readonly queue: string;
  readonly leases: Leases;
  readonly runs: HostedRuns;
  private readonly wrap: ActivityWrapper;

  constructor(
    readonly repository: Repository,
    readonly name: string,
    { slots, seed, adaptSpec }: { slots: number; seed: string; adaptSpec: AdaptSpec },
  ) {
    this.queue = `${repository.queue}:on-${name}`;
    // The file keeps its released name, so that an upgraded worker finds its leases.
    this.leases = new Leases(repository.path('seats.json'), slots);
    this.wrap = activityWrapper(repository.home.disks);
    // The real wrapper goes around the whole exchange, so the inner activity needs only an abort signal.
    this.runs = new HostedRuns(repository, seed, adaptSpec, (body) => (request) => {
      const { cancellationSignal } = Context.current();
      const lease = leaseOf(request);
      return body(
        request,
        lease
          ? AbortSignal.any([cancellationSignal, this.require(lease).abortController.signal])
          : cancellationSignal,
      );
    });
  }

  private require({ id }: WorkerLease): ActiveLease {
    const active = this.leases.use(id);
    if (active) return active;
    throw ApplicationFailure.nonRetryable(`${this.name} has released this lease.`, LEASE_LOST);
  }

  private get workflow(): { workflowId: string; runId: string } {
    const { workflowId = '', runId = '' } = Context.current().info.workflowExecution ?? {};
    return { workflowId, runId };
  }

  private runOf({ runId }: InRun): Promise<HostedRun> {
    return this.runs.get(this.repository.branchIdIn(this.workflow.workflowId), runId);
  }

  private async underLease<Result>(
    request: LeasedRequest,
    work: (hosted: HostedRun) => Promise<Result>,
  ): Promise<Result> {
    const lease = leaseOf(request);
    if (!lease) return work(await this.runOf(request));
    const active = this.require(lease);
    active.input ??= request.input;
    if (request.input?.freesSlot) this.leases.markVerifying(active);
    const working = this.runOf(request).then(work);
    active.activities.add(working);
    await working.catch(() => {});
    active.activities.delete(working);
    // If the lease was released meanwhile, the agent was killed, so its result must be discarded.
    this.require(lease);
    return working;
  }

  /** Stops the lease's processes and frees its slot. The work of an interrupted attempt is pushed if possible. */
  async release(active: ActiveLease): Promise<void> {
    const { record, abortController, activities, input } = active;
    if (abortController.signal.aborted) return;
    abortController.abort();
    const { checkout } = new BranchClone(this.repository, record.branchId, 'work');
    try {
      for (const name of [String(record.slot), `check-${record.slot}`, `read-${record.slot}`])
        await discardSteps(checkout.privatePath('slots', name, STEPS));
      await Promise.allSettled(activities);
      const hosted = await this.runs.get(record.branchId, record.runId);
      const { run } = hosted;
      const slot = run.workSlot(record.slot);
      const interrupted = !!slot.state.claim?.ref;
      await Promise.all([saveUnlandedWork({ run, slot }), stopReadOnlyAgent(run, record.slot)]);
      await (interrupted && isAttempt(input) ? hosted.sendUnlandedWork(input) : hosted.outbox.send());
    } finally {
      this.leases.free(active);
    }
  }

  /** Starting a run is the client's job, so the caller provides the parts that do. */
  activities({
    openRun,
    backend,
  }: {
    openRun: TeamActivities['openRun'];
    backend: Backend;
  }): Activities & ForgeActivities & LeaseActivities & TeamActivities {
    const { wrap } = this;
    const template = activitiesOf(new BranchClone(this.repository, '', 'work').checkout, wrap, () => {
      throw notThisRun();
    });
    const usual = (Object.keys(template) as (keyof Activities)[]).map((name) => [
      name,
      wrap((request: LeasedRequest) =>
        this.underLease(request, async (hosted) => {
          const activity = hosted.activities[name] as (request: unknown) => Promise<object>;
          const exchange = EXCHANGES[name] as ((...args: unknown[]) => Promise<object>) | undefined;
          // With `hostQueue`, a workflow can send its next activity to this host again.
          return {
            ...(await (exchange ? exchange(hosted, request, activity) : activity(request))),
            hostQueue: this.queue,
          };
        }),
      ),
    ]);

    return {
      ...(Object.fromEntries(usual) as Activities),
      ...forgeActivities(wrap, async () => backend),
      openRun: wrap(openRun),
      acquireLease: wrap(async ({ runId, taskId }) => {
        const { run, clone, outbox, agentsUnavailable } = await this.runOf({ runId });
        if (agentsUnavailable) {
          const message = `${this.name} cannot run this run's agents: ${agentsUnavailable.message}`;
          run.journal.append(message, { event: 'warning', type: 'host', message });
          await outbox.send();
          // Retry without limit, so that another host takes the lease when it has a free slot.
          throw ApplicationFailure.create({ message, type: 'AgentsUnavailable', nextRetryDelay: '3s' });
        }
        const { workflow } = this;
        const id = `${workflow.runId}/${Context.current().info.activityId}`;
        const { record } = this.leases.grant({ id, branchId: clone.branchId, runId, workflow });
        run.journal.append(`seat/${id}`, { event: 'seated', taskId, host: this.name });
        return { id, queue: this.queue, slot: record.slot };
      }),
      releaseLease: wrap(async ({ runId, lease }) => {
        const active = this.leases.use(lease.id);
        if (active) await this.release(active);
        return { runId };
      }),
      revokeAttempt: wrap(async (request) => {
        const { candidates, clone } = await this.runOf(request);
        const commit = await candidates.revoke(request.input);
        await clone.fetch([WORK_IN_PROGRESS]);
        return { commit, usage: (await unpackWork(clone, request.input.key)) ?? NO_USAGE };
      }),
    };
  }
}
