import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AgentResult, AttemptRequest } from '../../activities/contract.ts';
import {
  type AttemptInput,
  type AttemptOutcome,
  NO_STATS,
  type PromptContext,
  refusal,
  type ToolStats,
  UNCHANGED,
} from '../../domain/attempt/attempt.ts';
import { addUsage, type Usage } from '../../domain/run/usage.ts';
import { perform, trusted } from '../shared/activities.ts';
import { performRole } from '../shared/agent-activity.ts';
import { loss, withLease, withLeaseIn } from '../shared/worker-lease.ts';
import { Ticket } from '../verification/queue-entry.ts';
import { type Judgement, Trial } from '../verification/verify-and-land.ts';

export interface TaskInput {
  input: AttemptInput;
  promptContext: PromptContext;
}

export interface TaskResult {
  outcome: AttemptOutcome;
  usage: Usage;
  stats: ToolStats;
}

/** What is known of an attempt's agent, however the attempt ends. */
interface Progress {
  finished: boolean;
  stats: ToolStats;
}

/** One attempt at one task: the agent, then its trial. Whether there is another is the loop's decision. */
export async function task(args: TaskInput): Promise<TaskResult> {
  const { input, promptContext } = trusted(args, "the workflow's input");
  const { runId, taskId } = input.key;
  // Before it has a seat, as it may have to give way to attempts that hold them all.
  const ticket = new Ticket(input);
  const sofar: Progress = { finished: input.recheck === 'review', stats: NO_STATS };
  let trial: Trial | undefined;

  const result = await withLease(
    { runId, taskId },
    (lease) => {
      const request = { runId, input: withLeaseIn(input, lease) };
      trial = new Trial(request, ticket);
      return attempt(request, promptContext, trial, sofar);
    },
    async () => {
      const { commit, usage } = await CancellationScope.nonCancellable(() =>
        perform('revokeAttempt', 'Shut the lost host out', { runId, input }),
      );
      const outcome: AttemptOutcome =
        commit && trial?.landing
          ? { ...trial.landing, commit }
          : { ...loss(), ...(sofar.finished && { reviewing: true }) };
      return { outcome, usage };
    },
  );
  setCurrentDetails(`Outcome: ${result.outcome.kind}.`);
  return { ...result, stats: sofar.stats };
}

async function attempt(
  request: AttemptRequest,
  promptContext: PromptContext,
  trial: Trial,
  sofar: Progress,
): Promise<Omit<TaskResult, 'stats'>> {
  const { input } = request;
  let outcome: AttemptOutcome | undefined;
  try {
    outcome = input.recheck ? await judgeEarlierWork(request, trial) : undefined;
    if (!outcome) {
      sofar.finished = false;
      trial.ticket.leave();
      for (const preparationStep of input.preludes) {
        const summary = preparationStep === 'summary' ? 'Sum up earlier tasks' : 'Work out an approach';
        trial.usage = addUsage(
          trial.usage,
          (await performRole('runPrelude', summary, { ...request, preparationStep })).usage,
        );
      }
      setCurrentDetails('The agent is working.');
      const agent = await performRole('runAgent', 'Agent', { ...request, promptContext });
      sofar.stats = agent.stats;
      sofar.finished = agent.outcome.kind === 'finished';
      trial.usage = addUsage(trial.usage, agent.usage);
      outcome = await judge(agent, trial);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    outcome = { kind: 'stopped', ...(sofar.finished && { reviewing: true }) };
  }

  const keep = { ...request, outcome };
  // An agent that was stopped has not reported what it spent, so that is read from its transcript.
  const { usage } =
    outcome.kind === 'landed'
      ? trial
      : await CancellationScope.nonCancellable(() => perform('keepWork', 'Keep the work under a ref', keep));
  return { outcome, usage };
}

/** Undefined if it does not land and an agent is to carry on from it. */
async function judgeEarlierWork(request: AttemptRequest, trial: Trial): Promise<AttemptOutcome | undefined> {
  const { recheck, task } = request.input;
  const inspection = await perform('prepareWorktree', 'Prepare the worktree', request);
  if (inspection.conflicted) return undefined;
  const finished = recheck === 'review' || recheck === 'approved';
  // Finished work that has changed nothing is a claim that the task was satisfied, unless it could not be brought back.
  if (!inspection.changed && !task.standsForParts && !(finished && inspection.tree !== request.input.base))
    return undefined;
  const judgement = await trial.hold(inspection, { approved: recheck === 'approved' });
  if (judgement.kind !== 'refused') return judgement;
  return finished ? { ...judgement, tree: inspection.tree, touched: true, agentFailed: false } : undefined;
}

async function judge(agent: AgentResult, trial: Trial): Promise<AttemptOutcome> {
  const { outcome, blocker, question, work, touched } = agent;
  if (outcome.kind === 'busy' || outcome.kind === 'unusable') return outcome;
  if (question !== null) return { kind: 'blocked', reason: `the agent asks: ${question}`, question };
  if (blocker !== null)
    return { kind: 'blocked', reason: `the agent says it is blocked: ${blocker}`, question };

  // An agent that crashed, timed out or ran out of budget may still have done the work, so the trial decides.
  const inspection = work.kind === 'fit' ? work.inspection : undefined;
  const judgement: Judgement =
    inspection && (inspection.changed || agent.claimsDone)
      ? await trial.hold(inspection)
      : { kind: 'refused', ...refusal(work.kind === 'unfit' ? work.reason : UNCHANGED) };
  if (judgement.kind !== 'refused') return judgement;
  if (outcome.kind === 'over_budget') return outcome;
  const tree = inspection?.changed ? inspection.tree : null;
  if (outcome.kind === 'finished') return { ...judgement, tree, touched, agentFailed: false };
  const reason = `${judgement.reason} (${outcome.reason})`;
  const signature = tree ? judgement.signature : reason.replace(/\d[\d.]*/g, '#');
  return { ...judgement, reason, signature, tree, touched, agentFailed: true };
}
