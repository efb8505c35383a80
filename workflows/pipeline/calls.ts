import { CancellationScope, isCancellation } from '@temporalio/workflow';
import type { AskRequest, AskResult, BranchRange } from '../../activities/contract.ts';
import type { ProviderName } from '../../domain/agent/provider.ts';
import type { Interruption } from '../../domain/attempt/outcome.ts';
import type { PipelineCall } from '../../domain/pipeline/pipeline.ts';
import { describeCall } from '../../domain/reporting/text/pipeline.ts';
import { budgetLeft, budgetStop } from '../../domain/run/spending/budget.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import type { RunState } from '../../domain/run/state.ts';
import type { StopReason } from '../../domain/run/stop-reason.ts';
import { interrupted, withUsage } from '../../domain/run/transitions.ts';
import { backoffEvents, type WorkflowEvent } from '../../domain/run/workflow-events.ts';
import { backoffEnd } from '../../domain/scheduling/next-step.ts';
import { freeProvider, providerAccepted } from '../../domain/scheduling/provider-backoff.ts';
import { agents, cleanup } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';
import type { Run } from '../shared/run/run.ts';
import { withinTime } from '../shared/run/time-budget.ts';
import { sleepUntil } from '../shared/run/waiting.ts';
import { withLease } from '../shared/worker-lease.ts';

export type CallAnswer = Exclude<AskResult['outcome'], Interruption>;

/**
 * Makes the calls in parallel, and repeats each one whose answer is refused, up to `tries` times. Returns the
 * answers in order. If the provider, the budget or a person interrupts, it returns `again` or a stop reason.
 */
export async function askAll(
  run: Run,
  range: BranchRange,
  calls: readonly PipelineCall[],
  tries: number,
): Promise<CallAnswer[] | 'again' | StopReason> {
  const answers = new Map<PipelineCall, CallAnswer>();
  for (let tried = 0; tried < tries; tried++) {
    const open = calls.filter((call) => answers.get(call)?.kind !== 'answered');
    if (open.length === 0) break;
    const overspent = budgetStop(run.state, Date.now());
    if (overspent) return overspent;
    const free = freeProvider(run.state, Date.now());
    if (!free) return (await sleepUntil(run, backoffEnd(run.state, Date.now()))) ?? 'again';

    const provider = open[0]?.kind === 'review' ? (run.state.reviewer ?? free) : free;
    const requests = requestsFor(run.state, open, { ...range, provider, repair: tried > 0 });
    run.update({ ...run.state, sequence: run.state.sequence + open.length });
    const results = await askTogether(run, requests);
    if (!results) return 'again';

    let { state } = run;
    let interruption: Interruption | undefined;
    const warnings: WorkflowEvent[] = [];
    for (const [index, { outcome, usage }] of results.entries()) {
      const call = open[index] as PipelineCall;
      state = withUsage(state, usage);
      if (outcome.kind === 'answered' || outcome.kind === 'failed') answers.set(call, outcome);
      else interruption ??= outcome;
      if (outcome.kind === 'failed') warnings.push({ event: 'call_failed', call, detail: outcome.reason });
    }
    state = interruption
      ? interrupted(state, { provider, cancelRequested: true, since: Date.now() }, interruption, Date.now())
      : providerAccepted(state, provider, Date.now());
    run.update(state, [...warnings, ...backoffEvents(provider, state, Date.now())]);
    if (interruption) return 'again';
  }
  return calls.map((call) => answers.get(call) as CallAnswer);
}

function requestsFor(
  state: RunState,
  calls: readonly PipelineCall[],
  { head, base, provider, repair }: BranchRange & { provider: ProviderName; repair: boolean },
): AskRequest[] {
  const { costUsd, tokens, timeMs } = budgetLeft(state, Date.now());
  // The calls spend at the same time, so each gets an equal share.
  const allowance = {
    costUsd: costUsd && costUsd / calls.length,
    tokens: tokens && Math.ceil(tokens / calls.length),
    timeMs,
  };
  const common = {
    runId: state.runId,
    pipelineId: state.pipeline?.id ?? '',
    head,
    base,
    provider,
    allowance,
    repair,
    guidance: state.guidance,
  };
  return calls.map((call, slot) => ({ ...common, call, slot, sequence: state.sequence + slot + 1 }));
}

function ask(request: AskRequest): Promise<AskResult> {
  return withLease<AskResult>(
    { runId: request.runId, taskId: null },
    (lease) =>
      runAgentActivity(
        agents.ask,
        `Agent: ${describeCall(request.call)}`,
        lease ? { ...request, lease, slot: lease.slot } : request,
      ),
    async () => ({ outcome: { kind: 'lost' }, usage: NO_USAGE }),
  );
}

/** Returns undefined if the time budget ran out. Interrupted agents are stopped, and their usage is counted. */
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
      const calls = requests.map(({ call, sequence }) => ({ name: call.name, sequence }));
      const { usage } = await CancellationScope.nonCancellable(() =>
        cleanup.endCalls({ runId: run.state.runId, calls }),
      );
      run.update(withUsage(run.state, usage));
    }
  }
}
