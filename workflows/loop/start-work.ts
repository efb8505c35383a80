import { startChild } from '@temporalio/workflow';
import { NO_STATS, tasksOf } from '../../domain/attempt/attempt.ts';
import { agentEnded, attemptBegun, attemptEnded, interrupted } from '../../domain/attempt/transitions.ts';
import { diagnosed, diagnosisBegun } from '../../domain/recovery/remediation.ts';
import { attemptEndedEvents, begunEvents, diagnosisEndedEvents } from '../../domain/reporting/run-events.ts';
import { recordOf } from '../../domain/run/state.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import type { NextStep } from '../../domain/scheduling/next-step.ts';
import { providerAccepted } from '../../domain/scheduling/provider-backoff.ts';
import type { TaskResult, task } from '../attempt/index.ts';
import type { RemediationResult, remediation } from '../remediation/index.ts';
import { perform } from '../shared/activities.ts';
import type { ChildWorkflows } from './child-workflows.ts';
import { withinTime } from './deadline.ts';
import { announce } from './hooks.ts';
import type { Run } from './run.ts';

type AttemptStep = Extract<NextStep, { kind: 'attempt' }>;

const NEVER_BEGUN = { outcome: { kind: 'stopped' }, usage: NO_USAGE, stats: NO_STATS } as const;

export async function attempt(
  run: Run,
  team: ChildWorkflows,
  step: AttemptStep,
  base: string,
): Promise<void> {
  const companions = await chooseCompanions(run, step, base);
  const { state, input, promptContext, ...begun } = attemptBegun(
    run.state,
    { ...step, companions, base },
    Date.now(),
  );
  run.update(state, begunEvents(state, begun.active));
  await announce(run);

  team.start<TaskResult>(
    begun.active,
    `attempt-${input.key.number}`,
    (options) => startChild<typeof task>('task', { ...options, args: [{ input, promptContext }] }),
    (active, result = NEVER_BEGUN) => {
      const after = attemptEnded(run.state, active, result, Date.now());
      run.update(after, attemptEndedEvents(active, after, result, Date.now()));
    },
  );
}

/** A check that passes before any work is done could not show that its task had been done beside the others. */
async function chooseCompanions(
  run: Run,
  step: AttemptStep,
  commit: string,
): Promise<AttemptStep['companions']> {
  if (step.companions.length === 0) return [];
  const request = {
    runId: run.state.runId,
    slot: step.slot,
    commit,
    taskIds: tasksOf(step).map(({ id }) => id),
  };
  const start = () => perform('tryTaskChecks', "Try the tasks' checks before the work", request);
  const { failing = [] } = (await run.during(withinTime(run, start))) ?? {};
  return failing.includes(step.task.id) ? step.companions.filter(({ id }) => failing.includes(id)) : [];
}

export async function diagnose(
  run: Run,
  team: ChildWorkflows,
  { record, ...start }: Extract<NextStep, { kind: 'diagnose' }>,
  base: string,
): Promise<void> {
  const { state, input, situation, ...begun } = diagnosisBegun(
    run.state,
    record,
    { ...start, base },
    Date.now(),
  );
  run.update(state, begunEvents(state, begun.active));
  await announce(run);

  team.start<RemediationResult>(
    begun.active,
    `diagnosis-${input.key.number}`,
    (options) => startChild<typeof remediation>('remediation', { ...options, args: [{ input, situation }] }),
    (active, { outcome, usage } = NEVER_BEGUN) => {
      const ended = agentEnded(run.state, active, usage);
      const finding = outcome.kind === 'diagnosed' || outcome.kind === 'failed' ? outcome : undefined;
      const after =
        outcome.kind === 'diagnosed' || outcome.kind === 'failed'
          ? diagnosed(
              providerAccepted(ended, active.provider, active.since),
              recordOf(ended, record.taskId) ?? record,
              outcome,
            )
          : interrupted(ended, active, outcome, Date.now());
      run.update(after, diagnosisEndedEvents(active, after, finding, Date.now()));
    },
  );
}
