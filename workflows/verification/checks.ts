import { setCurrentDetails } from '@temporalio/workflow';
import type { CheckVerdict } from '../../activities/contract.ts';
import { projectCheckRequired, tasksOf } from '../../domain/attempt/attempt.ts';
import type { Failure } from '../../domain/attempt/failure.ts';
import { escapeMarkdown, oneLine } from '../../domain/text.ts';
import type { CheckResults, Inspection } from '../../domain/verification/proof.ts';
import type { FailedTask, Refused, VerificationInput } from '../../domain/verification/verification.ts';
import { commands } from '../shared/activities.ts';

export interface Passed extends CheckResults {
  kind: 'passed';
  inspection: Inspection;
  /** The tasks that may land, and the batched tasks that may not. */
  taskIds: string[];
  failedTasks: FailedTask[];
  flaky: boolean;
}

const refused = (failure: Failure): Refused => ({ kind: 'refused', failure });

/** Runs the tasks' own checks, the project check and the late gates, then the same checks with the base's tests. */
export async function runChecks(input: VerificationInput, inspection: Inspection): Promise<Passed | Refused> {
  if (inspection.failure) return refused(inspection.failure);
  setCurrentDetails('Running the checks.');
  const { tree, baselines, exempt } = inspection;
  /** The checks to repeat with the base's tests: task ids, and null for the project check. */
  const toRepeat: (string | null)[] = [];
  const failedTasks: FailedTask[] = [];
  let flaky = false;

  for (const task of tasksOf(input).filter(({ hasOwnCheck }) => hasOwnCheck)) {
    const verdict = await runCheck(input, task.id, tree, false);
    if (!verdict.passed) failedTasks.push({ task, failure: verdict.failure });
    else if (!exempt.includes(task.id)) toRepeat.push(task.id);
    flaky ||= verdict.passed && !!verdict.flaky;
  }
  const taskIds = tasksOf(input).flatMap(({ id }) =>
    failedTasks.some(({ task }) => task.id === id) ? [] : id,
  );
  if (failedTasks[0] && taskIds.length === 0) return refused(failedTasks[0].failure);

  for (const taskId of input.alsoCheck) {
    const verdict = await runCheck(input, taskId, tree, false);
    if (!verdict.passed) return refused({ ...verdict.failure, detail: `it breaks the check of ${taskId}` });
  }

  const hadCheck = input.projectCheck !== 'none';
  const runsProjectCheck = (hadCheck || inspection.addsCheck) && !inspection.documentationOnly;
  const project = runsProjectCheck ? await runCheck(input, null, tree, false) : undefined;
  if (project?.passed === false && projectCheckRequired(input)) return refused(project.failure);
  if (project?.passed && hadCheck) toRepeat.push(null);
  flaky ||= !!project?.passed && !!project.flaky;

  if (inspection.lateGates) {
    const late = await commands.applyLateGates({ runId: input.key.runId, input, tree });
    if (!late.passed) return refused(late.failure);
  }

  const failsWithBaseTests = baselines.length > 0 && !(await passWithBaseTests(input, toRepeat, baselines));
  const projectPassed = project?.passed ?? null;
  return { kind: 'passed', inspection, taskIds, failedTasks, flaky, failsWithBaseTests, projectPassed };
}

/** Whether each check passes on at least one of the baseline trees. */
async function passWithBaseTests(
  input: VerificationInput,
  taskIds: readonly (string | null)[],
  baselines: readonly string[],
): Promise<boolean> {
  for (const taskId of taskIds) {
    let passed = false;
    for (const baseline of baselines) passed ||= (await runCheck(input, taskId, baseline, true)).passed;
    if (!passed) return false;
  }
  return true;
}

function runCheck(
  input: VerificationInput,
  taskId: string | null,
  tree: string,
  baseline: boolean,
): Promise<CheckVerdict> {
  const name = taskId === null ? 'Project check' : `The check of ${oneLine(taskId, 60)}`;
  const summary = escapeMarkdown(baseline ? `${name}, with the base's tests` : name);
  return commands.runCheck.executeWithOptions({ summary }, [
    { runId: input.key.runId, input, tree, taskId, baseline },
  ]);
}
