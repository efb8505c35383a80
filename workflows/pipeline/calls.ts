import { CancellationScope, isCancellation } from '@temporalio/workflow';
import type { AskRequest, AskResult, BranchRange, PipelineCall } from '../../activities/contract.ts';
import { interrupted, withUsage } from '../../domain/attempt/transitions.ts';
import type { RunEvent } from '../../domain/reporting/events.ts';
import { backoffEvents } from '../../domain/reporting/run-events.ts';
import { budgetEnding, budgetLeft } from '../../domain/run/budget.ts';
import type { Ending } from '../../domain/run/stop-reason.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { freeProvider, providerAccepted, waitingFor } from '../../domain/scheduling/provider-backoff.ts';
import { withinTime } from '../loop/deadline.ts';
import { sleepUntil } from '../loop/lifecycle.ts';
import type { Run } from '../loop/run.ts';
import { perform } from '../shared/activities.ts';
import { performRole } from '../shared/agent-activity.ts';
import { withLease } from '../shared/worker-lease.ts';

export type CallAnswer = Extract<AskResult['outcome'], { kind: 'answered' | 'failed' }>;

/**
 * Puts calls to read-only agents, all at once, and each again while its answer is refused. Returns their
 * answers in order; or `again` or an ending, if the provider, the budget or a person has come between.
 */
export async function askAll(
  run: Run,
  branch: BranchRange,
  calls: readonly PipelineCall[],
  tries: number,
): Promise<CallAnswer[] | 'again' | Ending> {
  const answers = new Map<PipelineCall, CallAnswer>();
  for (let tried = 0; tried < tries; tried++) {
    const open = calls.filter((call) => answers.get(call)?.kind !== 'answered');
    if (open.length === 0) break;
    const overspent = budgetEnding(run.state, Date.now());
    if (overspent) return overspent;
    const free = freeProvider(run.state, Date.now());
    if (!free) {
      const deadline = Date.now() + (budgetLeft(run.state, Date.now()).timeMs ?? Number.POSITIVE_INFINITY);
      return (await sleepUntil(run, Math.min(waitingFor(run.state)?.until ?? 0, deadline))) ?? 'again';
    }

    const { runId, sequence, pipeline, reviewer } = run.state;
    const provider = open[0]?.kind === 'review' ? (reviewer ?? free) : free;
    const { costUsd, tokens, timeMs } = budgetLeft(run.state, Date.now());
    // They spend at once, so each gets its share.
    const allowance = {
      costUsd: costUsd && costUsd / open.length,
      tokens: tokens && Math.ceil(tokens / open.length),
      timeMs,
    };
    const requests = open.map(
      (call, lane): AskRequest => ({
        runId,
        pipelineId: pipeline?.id ?? '',
        head: branch.head,
        base: branch.base,
        call,
        lane,
        provider,
        allowance,
        sequence: sequence + lane + 1,
        repair: tried > 0,
      }),
    );
    run.update({ ...run.state, sequence: sequence + open.length });
    const results = await askTogether(run, requests);
    if (!results) return 'again';

    const warnings: RunEvent[] = [];
    for (const [index, { outcome }] of results.entries()) {
      const call = open[index] as PipelineCall;
      if (outcome.kind === 'answered' || outcome.kind === 'failed') answers.set(call, outcome);
      if (outcome.kind === 'failed')
        warnings.push({
          event: 'warning',
          type: call.kind,
          message: `The ${labelOf(call)} failed: ${outcome.reason}.`,
        });
    }
    const [hindrance] = results.flatMap(({ outcome }) =>
      outcome.kind === 'answered' || outcome.kind === 'failed' ? [] : outcome,
    );
    const paid = results.reduce((state, { usage }) => withUsage(state, usage), run.state);
    const state = hindrance
      ? interrupted(paid, { provider, released: true, since: Date.now() }, hindrance, Date.now())
      : providerAccepted(paid, provider, Date.now());
    run.update(state, [...warnings, ...backoffEvents({ provider }, state, Date.now())]);
    if (hindrance) return 'again';
  }
  return calls.map((call) => answers.get(call) as CallAnswer);
}

const labelOf = ({ kind, lens }: PipelineCall): string =>
  lens ? `${lens} ${kind}` : kind === 'analyze' ? 'gap analysis' : kind;

function ask(request: AskRequest): Promise<AskResult> {
  return withLease(
    { runId: request.runId, taskId: null },
    (lease) =>
      performRole('ask', `Agent: ${labelOf(request.call)}`, {
        ...request,
        ...(lease && { lease, lane: lease.slot }),
      }),
    async () => ({ outcome: { kind: 'lost' }, usage: NO_USAGE }),
  );
}

/** Undefined if the run's time ran out. Agents that are cut short are ended, and what they spent is booked. */
async function askTogether(run: Run, requests: readonly AskRequest[]): Promise<AskResult[] | undefined> {
  let results: AskResult[] | undefined;
  try {
    const asking = withinTime(run, async () => {
      const settled = await Promise.allSettled(requests.map(ask));
      const failures = settled.flatMap((one) => (one.status === 'rejected' ? [one.reason] : []));
      if (failures.length > 0) throw failures.find(isCancellation) ?? failures[0];
      return settled.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
    });
    results = await run.during(asking);
    return results;
  } finally {
    if (!results) {
      const request = {
        runId: run.state.runId,
        calls: requests.map(({ call, sequence }) => ({ name: call.name, sequence })),
      };
      const { usage } = await CancellationScope.nonCancellable(() =>
        perform('endCalls', 'End the agents', request),
      );
      run.update(withUsage(run.state, usage));
    }
  }
}
