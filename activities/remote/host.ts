import { ApplicationFailure, Context } from '@temporalio/activity';
import type { AgentOrder, AttemptOrder } from '../../domain/attempt/attempt.ts';
import { SEAT_LOST, type Seat } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { discardSteps } from '../../workspace/process/step.ts';
import { Copy } from '../../workspace/remote/branch-clone.ts';
import type { Repository } from '../../workspace/remote/repository.ts';
import { SHELF, unshelve } from '../../workspace/remote/work-in-progress.ts';
import { dismissReader } from '../agents/read-only.ts';
import type { Activities, InRun, RemoteActivities } from '../contract.ts';
import { activitiesOf, notThisRun } from '../index.ts';
import { shelveWork } from '../worktrees/capture.ts';
import { STEPS } from '../worktrees/slot.ts';
import { type Guard, guardFor } from '../wrapper.ts';
import { EXCHANGES } from './exchange.ts';
import type { HostedRun } from './hosted-run.ts';
import { Seats, type Taken } from './leases.ts';
import { type Fit, HostedRuns } from './runs.ts';

type Seated = InRun & { seat?: Seat; order?: AgentOrder };

const seatOf = (request: unknown): Seat | undefined =>
  (request as Seated).seat ?? (request as Seated).order?.seat;

export const isAttempt = (order: AgentOrder | undefined): order is AttemptOrder => !!order && 'task' in order;

/** One of the machines that serve a repository: the usual activities, each between a fetch and a push. */
export class Host {
  readonly queue: string;
  readonly seats: Seats;
  readonly runs: HostedRuns;
  private readonly guard: Guard;

  constructor(
    readonly repository: Repository,
    readonly name: string,
    { slots, seed, fit }: { slots: number; seed: string; fit: Fit },
  ) {
    this.queue = `${repository.queue}:on-${name}`;
    this.seats = new Seats(repository.path('seats.json'), slots);
    this.guard = guardFor([repository.home.dir]);
    // The guard is around the whole exchange, so inside it an activity only needs to hear when to end.
    this.runs = new HostedRuns(repository, seed, fit, (body) => (request) => {
      const { cancellationSignal } = Context.current();
      const seat = seatOf(request);
      return body(
        request,
        seat ? AbortSignal.any([cancellationSignal, this.require(seat).ending.signal]) : cancellationSignal,
      );
    });
  }

  private require({ id }: Seat): Taken {
    const taken = this.seats.use(id);
    if (taken) return taken;
    throw ApplicationFailure.nonRetryable(`${this.name} has given this work up.`, SEAT_LOST);
  }

  private get workflow(): { workflowId: string; runId: string } {
    const { workflowId = '', runId = '' } = Context.current().info.workflowExecution ?? {};
    return { workflowId, runId };
  }

  private runOf({ runId }: InRun): Promise<HostedRun> {
    return this.runs.get(this.repository.branchIdIn(this.workflow.workflowId), runId);
  }

  private async inSeat<Result>(
    request: Seated,
    work: (hosted: HostedRun) => Promise<Result>,
  ): Promise<Result> {
    const seat = seatOf(request);
    if (!seat) return work(await this.runOf(request));
    const taken = this.require(seat);
    taken.order ??= request.order;
    const working = this.runOf(request).then(work);
    taken.activities.add(working);
    await working.catch(() => {});
    taken.activities.delete(working);
    // What an agent that was ended here seems to have come to is not its result.
    this.require(seat);
    return working;
  }

  /** Ends what runs in a seat, and frees it. What is left of an attempt that was cut short is sent on, where it can be. */
  async vacate(taken: Taken): Promise<void> {
    const { holder, ending, activities, order } = taken;
    if (ending.signal.aborted) return;
    ending.abort();
    const { checkout } = new Copy(this.repository, holder.branchId, 'work');
    try {
      for (const name of [String(holder.slot), `read-${holder.slot}`])
        await discardSteps(checkout.privatePath('slots', name, STEPS));
      await Promise.allSettled(activities);
      const hosted = await this.runs.get(holder.branchId, holder.runId);
      const { run } = hosted;
      const slot = run.builder(holder.slot);
      const cutShort = !!slot.state.claim?.ref;
      await Promise.all([shelveWork({ run, slot }), dismissReader(run, holder.slot)]);
      await (cutShort && isAttempt(order) ? hosted.sendRemains(order) : hosted.outbox.send());
    } finally {
      this.seats.free(taken);
    }
  }

  activities(openRun: RemoteActivities['openRun']): Activities & RemoteActivities {
    const { guard } = this;
    const template = activitiesOf(new Copy(this.repository, '', 'work').checkout, guard, () => {
      throw notThisRun();
    });
    const usual = (Object.keys(template) as (keyof Activities)[]).map((name) => [
      name,
      guard((request: Seated) =>
        this.inSeat(request, (hosted) => {
          const perform = hosted.activities[name] as (request: unknown) => Promise<unknown>;
          const exchange = EXCHANGES[name] as ((...args: unknown[]) => Promise<unknown>) | undefined;
          return exchange ? exchange(hosted, request, perform) : perform(request);
        }),
      ),
    ]);

    return {
      ...(Object.fromEntries(usual) as Activities),
      openRun: guard(openRun),
      takeSeat: guard(async ({ runId, taskId }) => {
        const { run, copy, outbox, unfit } = await this.runOf({ runId });
        if (unfit) {
          const message = `${this.name} can run no agent of this run: ${unfit.message}`;
          run.journal.tell(message, { event: 'warning', type: 'host', message });
          await outbox.send();
          // Another host is to have it, however long that one is busy.
          throw ApplicationFailure.create({ message, type: 'Unfit', nextRetryDelay: '3s' });
        }
        const { workflow } = this;
        const id = `${workflow.runId}/${Context.current().info.activityId}`;
        const { holder } = this.seats.take({ id, branchId: copy.branchId, runId, workflow });
        run.journal.tell(`seat/${id}`, { event: 'seated', taskId, host: this.name });
        return { id, queue: this.queue, slot: holder.slot };
      }),
      leaveSeat: guard(async ({ runId, seat }) => {
        const taken = this.seats.use(seat.id);
        if (taken) await this.vacate(taken);
        return { runId };
      }),
      revokeAttempt: guard(async (request) => {
        const { candidates, copy } = await this.runOf(request);
        const commit = await candidates.revoke(request.order);
        await copy.fetch([SHELF]);
        return { commit, usage: (await unshelve(copy, request.order.key)) ?? NO_USAGE };
      }),
    };
  }
}
