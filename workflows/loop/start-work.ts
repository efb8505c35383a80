import { isCancellation } from '@temporalio/workflow';
import { NO_STATS, type TaskRef, tasksOf } from '../../domain/attempt/attempt.ts';
import { attemptEnded } from '../../domain/attempt/end.ts';
import { candidatesStarted } from '../../domain/candidates/start.ts';
import { diagnosed, diagnosisStarted } from '../../domain/recovery/remediation.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { type ActiveAgent, recordOf } from '../../domain/run/state.ts';
import { agentEnded, interrupted } from '../../domain/run/transitions.ts';
import {
  agentStartedEvent,
  attemptEndedEvents,
  diagnosisEndedEvents,
} from '../../domain/run/workflow-events.ts';
import type { NextStep } from '../../domain/scheduling/next-step.ts';
import { providerAccepted } from '../../domain/scheduling/provider-backoff.ts';
import type { RemediationResult, remediation } from '../remediation/index.ts';
import { commands } from '../shared/activities.ts';
import { failureMessage, stopsTheRun } from '../shared/failure.ts';
import type { AgentProgress, AgentWork } from '../shared/messages.ts';
import { announce } from '../shared/run/announce.ts';
import type { Run } from '../shared/run/run.ts';
import { withinTime } from '../shared/run/time-budget.ts';
import type { ActiveAgents } from './active-agents.ts';
import { AgentSteps } from './agent-steps.ts';
import { BuildAndVerify } from './build-and-verify.ts';
import type { MergeQueue } from './merge-queue.ts';

type AttemptStep = Extract<NextStep, { kind: 'attempt' }>;

interface Loop {
  run: Run;
  agents: ActiveAgents;
  queue: MergeQueue;
}

const NEVER_STARTED = { outcome: { kind: 'stopped' }, usage: NO_USAGE, stats: NO_STATS } as const;

export async function startAttempt(loop: Loop, step: AttemptStep, base: string): Promise<void> {
  const { run } = loop;
  const batchedTasks = await chooseBatch(run, step, base);
  const { state, candidates } = candidatesStarted(run.state, { ...step, batchedTasks, base }, Date.now());
  run.update(
    state,
    candidates.map(({ active }) => agentStartedEvent(state, active)),
  );
  await announce(run);
  for (const { input, promptContext } of candidates)
    carryOut(loop, { work: { role: 'build', input, promptContext }, steps: {}, child: null });
}

/** Batches only tasks whose checks fail before the work. A check that already passes could not show that its task was done. */
async function chooseBatch(run: Run, step: AttemptStep, commit: string): Promise<TaskRef[]> {
  if (step.batchedTasks.length === 0) return [];
  const request = {
    runId: run.state.runId,
    slot: step.slot,
    commit,
    taskIds: tasksOf(step).map(({ id }) => id),
  };
  const { failing = [] } = (await run.during(withinTime(run, () => commands.tryTaskChecks(request)))) ?? {};
  return failing.includes(step.task.id) ? step.batchedTasks.filter(({ id }) => failing.includes(id)) : [];
}

export async function startDiagnosis(
  loop: Loop,
  { record, ...resources }: Extract<NextStep, { kind: 'diagnose' }>,
  base: string,
): Promise<void> {
  const { run } = loop;
  const { state, active, input, context } = diagnosisStarted(
    run.state,
    record,
    { ...resources, base },
    Date.now(),
  );
  run.update(state, [agentStartedEvent(state, active)]);
  await announce(run);
  carryOut(loop, { work: { role: 'diagnose', input, context, record }, steps: {}, child: null });
}

/** Runs an attempt or a diagnosis to its end, from its start or from where continue-as-new left it. */
export function carryOut(loop: Loop, progress: AgentProgress): void {
  const { run, agents, queue } = loop;
  const { work } = progress;
  const active = run.state.active.find(({ key }) => key.sequence === work.input.key.sequence) as ActiveAgent;
  if (work.role === 'diagnose') {
    diagnose(loop, active, work, progress);
    return;
  }
  const steps = new AgentSteps(run, active, progress);
  agents.start(
    active,
    () => new BuildAndVerify(run, queue, steps, work.promptContext).execute(work.input),
    (agent, result = NEVER_STARTED) => {
      const after = attemptEnded(run.state, agent, result, Date.now());
      run.update(after, attemptEndedEvents(agent, after, result, Date.now()));
    },
    progress,
  );
}

function diagnose(
  { run, agents }: Loop,
  active: ActiveAgent,
  { input, context, record }: Extract<AgentWork, { role: 'diagnose' }>,
  progress: AgentProgress,
): void {
  const steps = new AgentSteps(run, active, progress);
  const child = { type: 'remediation', name: 'diagnosis' };
  const failed = (error: unknown): RemediationResult => {
    if (isCancellation(error) || stopsTheRun(error)) throw error;
    return { outcome: { kind: 'failed', reason: failureMessage(error, 400) }, usage: NO_USAGE };
  };
  agents.start(
    active,
    () => steps.runChild<typeof remediation>(child, { input, context }).catch(failed),
    (agent, result) => {
      const { outcome, usage } = result ?? NEVER_STARTED;
      const ended = agentEnded(run.state, agent, usage);
      if (outcome.kind === 'diagnosed' || outcome.kind === 'failed') {
        const accepted = providerAccepted(ended, agent.provider, agent.since);
        const after = diagnosed(accepted, recordOf(ended, record.taskId) ?? record, outcome);
        run.update(after, diagnosisEndedEvents(agent, after, outcome, Date.now()));
      } else {
        const after = interrupted(ended, agent, outcome, Date.now());
        run.update(after, diagnosisEndedEvents(agent, after, undefined, Date.now()));
      }
    },
    progress,
  );
}
