import { ApplicationFailure, Context } from '@temporalio/activity';
import type { AgentInput, AttemptInput } from '../../domain/attempt/attempt.ts';
import { LEASE_LOST, type WorkerLease } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { discardSteps } from '../../workspace/process/step.ts';
import { BranchClone } from '../../workspace/remote/branch-clone.ts';
import type { Repository } from '../../workspace/remote/repository.ts';
import { unpackWork, WORK_IN_PROGRESS } from '../../workspace/remote/work-in-progress.ts';
import { stopReadOnlyAgent } from '../agents/read-only.ts';
import type { Activities, InRun, LeaseActivities, TeamActivities } from '../contract.ts';
import { activitiesOf, notThisRun } from '../index.ts';
import { saveUnlandedWork } from '../worktrees/capture.ts';
import { STEPS } from '../worktrees/slot.ts';
import { type ActivityWrapper, activityWrapper } from '../wrapper.ts';
import { EXCHANGES } from './exchange.ts';
import type { HostedRun } from './hosted-run.ts';
import { type ActiveLease, Leases } from './leases.ts';
import { type AdaptSpec, HostedRuns } from './runs.ts';

type LeasedRequest = InRun & { lease?: WorkerLease; input?: AgentInput };

const leaseOf = (request: unknown): WorkerLease | undefined =>
  (request as LeasedRequest).lease ?? (request as LeasedRequest).input?.lease;

export const isAttempt = (input: AgentInput | undefined): input is AttemptInput => !!input && 'task' in input;

/** One of the machines that serve a repository: the usual activities, each between a fetch and a push. */
export class Host {
  readonly queue: string;
  readonly leases: Leases;
  readonly runs: HostedRuns;
  private readonly wrap: ActivityWrapper;

  constructor(
    readonly repository: Repository,
    readonly name: string,
    { slots, seed, fit }: { slots: number; seed: string; fit: AdaptSpec },
  ) {
    this.queue = `${repository.queue}:on-${name}`;
    this.leases = new Leases(repository.path('seats.json'), slots);
    this.wrap = activityWrapper([repository.home.dir]);
    // The real wrapper goes around the whole exchange, so the inner activity needs only an abort signal.
    this.runs = new HostedRuns(repository, seed, fit, (body) => (request) => {
      const { cancellationSignal } = Context.current();
      const lease = leaseOf(request);
      return body(
        request,
        lease ? AbortSignal.any([cancellationSignal, this.require(lease).ending.signal]) : cancellationSignal,
      );
    });
  }

  private require({ id }: WorkerLease): ActiveLease {
    const taken = this.leases.use(id);
    if (taken) return taken;
    throw ApplicationFailure.nonRetryable(`${this.name} has given up this lease.`, LEASE_LOST);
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
    const taken = this.require(lease);
    taken.input ??= request.input;
    const working = this.runOf(request).then(work);
    taken.activities.add(working);
    await working.catch(() => {});
    taken.activities.delete(working);
    // If the lease was given up meanwhile, the agent was killed and its result means nothing.
    this.require(lease);
    return working;
  }

  /** Stops the lease's processes and frees its slot. The work of an interrupted attempt is pushed if possible. */
  async release(taken: ActiveLease): Promise<void> {
    const { holder, ending, activities, input } = taken;
    if (ending.signal.aborted) return;
    ending.abort();
    const { checkout } = new BranchClone(this.repository, holder.branchId, 'work');
    try {
      for (const name of [String(holder.slot), `read-${holder.slot}`])
        await discardSteps(checkout.privatePath('slots', name, STEPS));
      await Promise.allSettled(activities);
      const hosted = await this.runs.get(holder.branchId, holder.runId);
      const { run } = hosted;
      const slot = run.workSlot(holder.slot);
      const cutShort = !!slot.state.claim?.ref;
      await Promise.all([saveUnlandedWork({ run, slot }), stopReadOnlyAgent(run, holder.slot)]);
      await (cutShort && isAttempt(input) ? hosted.sendUnlandedWork(input) : hosted.outbox.send());
    } finally {
      this.leases.free(taken);
    }
  }

  activities(openRun: TeamActivities['openRun']): Activities & LeaseActivities & TeamActivities {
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
      openRun: wrap(openRun),
      acquireLease: wrap(async ({ runId, taskId }) => {
        const { run, copy, outbox, unfit } = await this.runOf({ runId });
        if (unfit) {
          const message = `${this.name} can run no agent of this run: ${unfit.message}`;
          run.journal.append(message, { event: 'warning', type: 'host', message });
          await outbox.send();
          // Retry without limit, so that another host takes the lease when it has a free slot.
          throw ApplicationFailure.create({ message, type: 'Unfit', nextRetryDelay: '3s' });
        }
        const { workflow } = this;
        const id = `${workflow.runId}/${Context.current().info.activityId}`;
        const { holder } = this.leases.take({ id, branchId: copy.branchId, runId, workflow });
        run.journal.append(`seat/${id}`, { event: 'seated', taskId, host: this.name });
        return { id, queue: this.queue, slot: holder.slot };
      }),
      releaseLease: wrap(async ({ runId, lease }) => {
        const taken = this.leases.use(lease.id);
        if (taken) await this.release(taken);
        return { runId };
      }),
      revokeAttempt: wrap(async (request) => {
        const { candidates, copy } = await this.runOf(request);
        const commit = await candidates.revoke(request.input);
        await copy.fetch([WORK_IN_PROGRESS]);
        return { commit, usage: (await unpackWork(copy, request.input.key)) ?? NO_USAGE };
      }),
    };
  }
}
