import { setCurrentDetails } from '@temporalio/workflow';
import type { AttemptRequest } from '../../activities/contract.ts';
import { projectCheckBinds, type Refusal, tasksOf, type Unproved } from '../../domain/attempt/attempt.ts';
import { escapeMarkdown, oneLine } from '../../domain/text.ts';
import type { Checked, Inspection } from '../../domain/verification/proof.ts';
import { perform } from '../shared/activities.ts';

export type Refused = { kind: 'refused'; approvable?: boolean } & Refusal;

export interface Passed extends Checked {
  kind: 'passed';
  inspection: Inspection;
  taskIds: string[];
  unproved: Unproved[];
  flaky: boolean;
}

/** The tasks' checks, the project's, the late gates, and then the base's tests. */
export async function check(request: AttemptRequest, inspection: Inspection): Promise<Passed | Refused> {
  if (inspection.refusal) return { kind: 'refused', ...inspection.refusal };
  const { input } = request;
  const { tree, baselines, exempt } = inspection;
  const run = (taskId: string | null, on = tree) => {
    const name = taskId === null ? 'Project check' : `The check of ${oneLine(taskId, 60)}`;
    const baseline = on !== tree;
    const summary = escapeMarkdown(baseline ? `${name}, with the base's tests` : name);
    return perform('runCheck', summary, { ...request, tree: on, taskId, baseline });
  };

  setCurrentDetails('Running the checks.');
  const passed: (string | null)[] = [];
  const unproved: Unproved[] = [];
  let flaky = false;
  for (const task of tasksOf(input).filter(({ hasOwnCheck }) => hasOwnCheck)) {
    const verdict = await run(task.id);
    if (!verdict.passed) unproved.push({ task, ...verdict.refusal });
    else if (!exempt.includes(task.id)) passed.push(task.id);
    flaky ||= verdict.passed && !!verdict.flaky;
  }
  const taskIds = tasksOf(input).flatMap(({ id }) => (unproved.some(({ task }) => task.id === id) ? [] : id));
  const [first] = unproved;
  if (first && taskIds.length === 0)
    return { kind: 'refused', reason: first.reason, signature: first.signature };

  const hasCheck = input.projectCheck !== 'none';
  const project =
    (hasCheck || inspection.addsCheck) && !inspection.documentationOnly ? await run(null) : undefined;
  if (project?.passed === false && projectCheckBinds(input)) return { kind: 'refused', ...project.refusal };
  if (project?.passed && hasCheck) passed.push(null);
  flaky ||= !!project?.passed && !!project.flaky;

  const late = inspection.lateGates
    ? await perform('applyLateGates', 'Coverage', { ...request, tree })
    : undefined;
  if (late?.passed === false) return { kind: 'refused', ...late.refusal };

  let failsAtBase = false;
  for (const taskId of baselines.length > 0 ? passed : []) {
    let holds = false;
    for (const baseline of baselines) holds ||= (await run(taskId, baseline)).passed;
    failsAtBase = !holds;
    if (failsAtBase) break;
  }
  return {
    kind: 'passed',
    inspection,
    taskIds,
    unproved,
    flaky,
    failsAtBase,
    projectPassed: project?.passed ?? null,
  };
}
