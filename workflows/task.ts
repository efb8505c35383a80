import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AgentResult, AttemptRequest } from '../activities/contract.ts';
import {
  type AttemptOrder,
  type AttemptOutcome,
  type Briefing,
  NO_STATS,
  projectCheckBinds,
  type Refusal,
  refusal,
  type ToolStats,
  tasksOf,
  UNCHANGED,
  type Unproved,
} from '../domain/attempt.ts';
import { escapeMarkdown, oneLine } from '../domain/text.ts';
import { NO_USAGE, type Usage } from '../domain/usage.ts';
import { perform, trusted } from './activities.ts';

/** A formatter settles in one round; a hook that rewrites the code every time never lets it land. */
const HOOK_ROUNDS = 3;

export interface TaskInput {
  order: AttemptOrder;
  briefing: Briefing;
}

export interface TaskResult {
  outcome: AttemptOutcome;
  usage: Usage;
  stats: ToolStats;
}

type Verdict = Extract<AttemptOutcome, { kind: 'landed' | 'blocked' }> | ({ kind: 'refused' } & Refusal);

/** One attempt at one task: agent → checks → land. Whether there is another is the loop's decision. */
export async function task(input: TaskInput): Promise<TaskResult> {
  const { order, briefing } = trusted(input, "the workflow's input");
  const request = { runId: order.key.runId, order };
  let spent = { usage: NO_USAGE, stats: NO_STATS };
  let outcome: AttemptOutcome | undefined;
  try {
    outcome = order.recheck ? await landAsItStands(request) : undefined;
    if (!outcome) {
      setCurrentDetails('The agent is working.');
      const agent = await perform('runAgent', 'Agent', { ...request, briefing });
      spent = { usage: agent.usage, stats: agent.stats };
      outcome = await judge(request, agent);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    outcome = { kind: 'stopped' };
  }

  if (outcome.kind !== 'landed') {
    const keep = { ...request, outcome };
    // An agent that was stopped has not reported what it spent.
    const { usage } = await CancellationScope.nonCancellable(() =>
      perform('keepWork', 'Keep the work under a ref', keep),
    );
    spent = { ...spent, usage };
  }
  setCurrentDetails(`Outcome: ${outcome.kind}.`);
  return { outcome, ...spent };
}

/** The work may be there already: done by the task's parts, or refused for a cause that has passed. */
async function landAsItStands(request: AttemptRequest): Promise<AttemptOutcome | undefined> {
  const { tree, changed } = await perform('prepareWorktree', 'Prepare the worktree', request);
  const verdict =
    changed || request.order.task.standsForParts ? await checkAndLand(request, tree) : undefined;
  return verdict?.kind === 'landed' ? verdict : undefined;
}

async function judge(request: AttemptRequest, agent: AgentResult): Promise<AttemptOutcome> {
  const { outcome, blocker, question, work, touched } = agent;
  if (outcome.kind === 'busy' || outcome.kind === 'unusable') return outcome;
  if (question !== null) return { kind: 'blocked', reason: `the agent asks: ${question}`, question };
  if (blocker !== null)
    return { kind: 'blocked', reason: `the agent says it is blocked: ${blocker}`, question };

  // An agent that crashed, timed out or ran out of budget may still have done the work, so the checks decide.
  const tree = work.kind === 'changed' ? work.tree : null;
  const verdict: Verdict = tree
    ? await checkAndLand(request, tree)
    : { kind: 'refused', ...refusal(work.kind === 'unfit' ? work.reason : UNCHANGED) };
  if (verdict.kind === 'landed' || verdict.kind === 'blocked') return verdict;
  if (outcome.kind === 'over_budget') return outcome;
  if (outcome.kind === 'finished') return { ...verdict, tree, touched, agentFailed: false };
  const reason = `${verdict.reason} (${outcome.reason})`;
  const signature = tree ? verdict.signature : reason.replace(/\d[\d.]*/g, '#');
  return { kind: 'refused', reason, signature, tree, touched, agentFailed: true };
}

async function checkAndLand(request: AttemptRequest, captured: string): Promise<Verdict> {
  const { order } = request;
  if (order.projectCheck === 'none' && !order.task.hasOwnCheck)
    return { kind: 'blocked', reason: 'it has no check, and neither has the project', question: null };

  let tree = captured;
  for (let round = 0; round < HOOK_ROUNDS; round++) {
    setCurrentDetails('Running the checks.');
    const taskIds: string[] = [];
    const unproved: Unproved[] = [];
    let flaky = false;
    for (const task of tasksOf(order)) {
      const summary = escapeMarkdown(`The check of ${oneLine(task.id, 60)}`);
      const verdict = task.hasOwnCheck
        ? await perform('runCheck', summary, { ...request, tree, taskId: task.id })
        : undefined;
      if (verdict?.passed === false) unproved.push({ task, ...verdict.refusal });
      else taskIds.push(task.id);
      flaky ||= !!verdict?.passed && !!verdict.flaky;
    }
    const [first] = unproved;
    if (first && taskIds.length === 0)
      return { kind: 'refused', reason: first.reason, signature: first.signature };

    const project =
      order.projectCheck === 'none'
        ? undefined
        : await perform('runCheck', 'Project check', { ...request, tree, taskId: null });
    if (project?.passed === false && projectCheckBinds(order)) return { kind: 'refused', ...project.refusal };

    flaky ||= !!project?.passed && !!project.flaky;

    const landing = await perform('land', 'Commit and land', { ...request, tree, taskIds });
    if (landing.kind === 'landed')
      return { ...landing, projectGreen: project?.passed ?? false, taskIds, unproved, flaky };
    if (landing.kind === 'refused') return landing;
    tree = landing.tree;
  }
  return { kind: 'refused', ...refusal('a commit hook rewrites the code on every commit') };
}
