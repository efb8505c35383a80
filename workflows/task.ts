import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AgentResult, AttemptRequest } from '../activities/contract.ts';
import { type AttemptOrder, type AttemptOutcome, checksFor } from '../domain/attempt.ts';
import { NO_USAGE, type Usage } from '../domain/usage.ts';
import { perform, trusted } from './activities.ts';

/** A formatter settles in one round; a hook that rewrites the code every time never lets it land. */
const HOOK_ROUNDS = 3;

export interface TaskInput {
  order: AttemptOrder;
  hint: string | null;
}

export interface TaskResult {
  outcome: AttemptOutcome;
  usage: Usage;
}

/** One attempt at one task: agent → checks → land. Whether there is another is the loop's decision. */
export async function task(input: TaskInput): Promise<TaskResult> {
  const { order, hint } = trusted(input, "the workflow's input");
  const request = { runId: order.key.runId, order };
  let usage = NO_USAGE;
  let outcome: AttemptOutcome | undefined;
  try {
    if (order.task.standsForParts && order.key.number === 1) {
      const { tree } = await perform('prepareWorktree', 'Prepare the worktree', request);
      outcome = await checkAndLand(request, tree);
    }
    if (outcome?.kind !== 'landed') {
      setCurrentDetails('The agent is working.');
      const agent = await perform('runAgent', 'Agent', { ...request, hint });
      usage = agent.usage;
      outcome = await judge(request, agent);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    outcome = { kind: 'stopped' };
  }

  const result = { outcome, usage };
  if (outcome.kind !== 'landed') {
    const keep = { ...request, outcome };
    await CancellationScope.nonCancellable(() => perform('keepWork', 'Keep the work under a ref', keep));
  }
  setCurrentDetails(`Outcome: ${outcome.kind}.`);
  return result;
}

async function judge(
  request: AttemptRequest,
  { outcome, blocker, work }: AgentResult,
): Promise<AttemptOutcome> {
  if (outcome.kind === 'busy' || outcome.kind === 'unusable') return outcome;
  if (blocker !== null) return { kind: 'blocked', reason: `the agent says it is blocked: ${blocker}` };

  // An agent that crashed or timed out may still have done the work, so the checks decide.
  const verdict: AttemptOutcome =
    work.kind === 'changed'
      ? await checkAndLand(request, work.tree)
      : { kind: 'refused', reason: work.kind === 'unfit' ? work.reason : 'the agent changed nothing' };
  if (verdict.kind !== 'refused' || outcome.kind !== 'failed') return verdict;
  return { kind: 'refused', reason: `${verdict.reason} (${outcome.reason})` };
}

async function checkAndLand(request: AttemptRequest, captured: string): Promise<AttemptOutcome> {
  const checks = checksFor(request.order);
  if (checks.length === 0) return { kind: 'blocked', reason: 'it has no check, and neither has the project' };

  let tree = captured;
  for (let round = 0; round < HOOK_ROUNDS; round++) {
    setCurrentDetails('Running the checks.');
    let projectGreen = false;
    for (const { name, binding } of checks) {
      const summary = name === 'project' ? 'Project check' : "The task's check";
      const verdict = await perform('runCheck', summary, { ...request, tree, check: name });
      if (!verdict.passed && binding) return { kind: 'refused', reason: verdict.reason };
      if (name === 'project') projectGreen = verdict.passed;
    }
    const landing = await perform('land', 'Commit and land', { ...request, tree });
    if (landing.kind === 'landed') return { ...landing, projectGreen };
    if (landing.kind === 'refused') return landing;
    tree = landing.tree;
  }
  return { kind: 'refused', reason: 'a commit hook rewrites the code on every commit' };
}
