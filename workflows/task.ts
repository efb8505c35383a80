import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AgentResult, AttemptRequest } from '../activities/contract.ts';
import {
  type AttemptOrder,
  type AttemptOutcome,
  NO_STATS,
  projectCheckBinds,
  type ToolStats,
  tasksOf,
  type Unproved,
} from '../domain/attempt.ts';
import { escapeMarkdown, oneLine } from '../domain/text.ts';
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
  stats: ToolStats;
}

/** One attempt at one task: agent → checks → land. Whether there is another is the loop's decision. */
export async function task(input: TaskInput): Promise<TaskResult> {
  const { order, hint } = trusted(input, "the workflow's input");
  const request = { runId: order.key.runId, order };
  let spent = { usage: NO_USAGE, stats: NO_STATS };
  let outcome: AttemptOutcome | undefined;
  try {
    if (order.task.standsForParts && order.key.number === 1) {
      const { tree } = await perform('prepareWorktree', 'Prepare the worktree', request);
      outcome = await checkAndLand(request, tree);
    }
    if (outcome?.kind !== 'landed') {
      setCurrentDetails('The agent is working.');
      const agent = await perform('runAgent', 'Agent', { ...request, hint });
      spent = { usage: agent.usage, stats: agent.stats };
      outcome = await judge(request, agent);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    outcome = { kind: 'stopped' };
  }

  const result = { outcome, ...spent };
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
  const { order } = request;
  if (order.projectCheck === 'none' && !order.task.hasOwnCheck)
    return { kind: 'blocked', reason: 'it has no check, and neither has the project' };

  let tree = captured;
  for (let round = 0; round < HOOK_ROUNDS; round++) {
    setCurrentDetails('Running the checks.');
    const taskIds: string[] = [];
    const unproved: Unproved[] = [];
    for (const task of tasksOf(order)) {
      const summary = escapeMarkdown(`The check of ${oneLine(task.id, 60)}`);
      const verdict = task.hasOwnCheck
        ? await perform('runCheck', summary, { ...request, tree, taskId: task.id })
        : undefined;
      if (verdict?.passed === false) unproved.push({ task, reason: verdict.reason });
      else taskIds.push(task.id);
    }
    if (taskIds.length === 0) return { kind: 'refused', reason: unproved[0]?.reason ?? '' };

    const project =
      order.projectCheck === 'none'
        ? undefined
        : await perform('runCheck', 'Project check', { ...request, tree, taskId: null });
    if (project?.passed === false && projectCheckBinds(order))
      return { kind: 'refused', reason: project.reason };

    const landing = await perform('land', 'Commit and land', { ...request, tree, taskIds });
    if (landing.kind === 'landed')
      return { ...landing, projectGreen: project?.passed ?? false, taskIds, unproved };
    if (landing.kind === 'refused') return landing;
    tree = landing.tree;
  }
  return { kind: 'refused', reason: 'a commit hook rewrites the code on every commit' };
}
