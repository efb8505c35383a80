import { type ChildWorkflowOptions, executeChild, workflowInfo } from '@temporalio/workflow';
import { NO_STATS, tasksOf } from '../domain/attempt.ts';
import { served } from '../domain/holds.ts';
import { attemptEndedEvents, begunEvents, diagnosisEndedEvents } from '../domain/narration.ts';
import type { Step } from '../domain/next-step.ts';
import { diagnosed, diagnosisBegun } from '../domain/remediation.ts';
import { type Active, recordOf } from '../domain/run-state.ts';
import { oneLine, slug } from '../domain/text.ts';
import { agentEnded, attemptBegun, attemptEnded, interrupted } from '../domain/transitions.ts';
import { NO_USAGE } from '../domain/usage.ts';
import { perform, trusted } from './activities.ts';
import { announce } from './announce.ts';
import { withinTime } from './deadline.ts';
import { activeReason, activeSummary, attributes } from './labels.ts';
import type { remediation } from './remediation.ts';
import type { Run } from './run.ts';
import type { task } from './task.ts';

type AttemptStep = Extract<Step, { kind: 'attempt' }>;

export async function attempt(run: Run, step: AttemptStep, base: string): Promise<void> {
  const companions = await chooseCompanions(run, step, base);
  const { state, order, briefing } = attemptBegun(run.state, { ...step, companions, base }, Date.now());
  run.update(state, begunEvents(state));
  await announce(run);

  const { active, result = { outcome: { kind: 'stopped' }, usage: NO_USAGE, stats: NO_STATS } } =
    await oversee(run, `attempt-${order.key.number}`, (options) =>
      executeChild<typeof task>('task', { ...options, args: [{ order, briefing }] }),
    );
  const after = attemptEnded(run.state, result.outcome, result.usage, Date.now());
  run.update(after, attemptEndedEvents(active, after, result, Date.now()));
}

/** A check that passes before any work is done could not show that its task had been done beside the others. */
async function chooseCompanions(
  run: Run,
  step: AttemptStep,
  commit: string,
): Promise<AttemptStep['companions']> {
  if (step.companions.length === 0) return [];
  const request = { runId: run.state.runId, commit, taskIds: tasksOf(step).map(({ id }) => id) };
  const { failing = [] } =
    (await withinTime(run, () =>
      perform('tryTaskChecks', "Try the tasks' checks before the work", request),
    )) ?? {};
  return failing.includes(step.task.id) ? step.companions.filter(({ id }) => failing.includes(id)) : [];
}

export async function diagnose(
  run: Run,
  { record, provider }: Extract<Step, { kind: 'diagnose' }>,
  base: string,
): Promise<void> {
  const { state, order, situation } = diagnosisBegun(run.state, record, { base, provider }, Date.now());
  run.update(state, begunEvents(state));
  await announce(run);

  const { active, result = { outcome: { kind: 'stopped' }, usage: NO_USAGE } } = await oversee(
    run,
    `diagnosis-${order.key.number}`,
    (options) =>
      executeChild<typeof remediation>('remediation', { ...options, args: [{ order, situation }] }),
  );
  const { outcome } = result;
  const ended = agentEnded(run.state, result.usage);
  const finding = outcome.kind === 'diagnosed' || outcome.kind === 'failed' ? outcome : undefined;
  const after =
    outcome.kind === 'diagnosed' || outcome.kind === 'failed'
      ? diagnosed(served(ended, provider), recordOf(ended, record.taskId) ?? record, outcome)
      : interrupted(ended, active, outcome, Date.now());
  run.update(after, diagnosisEndedEvents(active, after, finding, Date.now()));
}

/**
 * Runs the active agent's workflow, and cancels it when a person releases its task or the run's time is up.
 * There is no result if that came before it had begun.
 */
async function oversee<Result>(
  run: Run,
  name: string,
  start: (options: ChildWorkflowOptions) => Promise<Result>,
): Promise<{ active: Active; result?: Result }> {
  const { project, state } = run;
  const active = state.active as Active;
  const { taskId } = active.key;
  const options: ChildWorkflowOptions = {
    workflowId: `${workflowInfo().workflowId}/${slug(taskId)}/${name}`,
    workflowTaskTimeout: workflowInfo().taskTimeoutMs,
    staticSummary: activeSummary(state),
    staticDetails: activeReason(state),
    typedSearchAttributes:
      project === null ? [] : attributes({ RalphProject: project, RalphTask: oneLine(taskId) }),
  };

  const result = await withinTime(
    run,
    () => start(options),
    () => !!run.state.active?.released,
  );
  return { active: run.state.active ?? active, result: result && trusted(result, `the result of ${name}`) };
}
