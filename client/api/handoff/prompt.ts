// `ralph prompt`: gives a task's prompt to an agent in an editor.
import { promptForEditor } from '../../../activities/agents/prompts/build.ts';
import { fingerprint } from '../../../activities/plan/fingerprint.ts';
import { attemptStarted } from '../../../domain/attempt/start.ts';
import { UserError } from '../../../domain/errors.ts';
import { NO_BUDGET } from '../../../domain/run/spending/budget.ts';
import { readText, replaceFile } from '../../../workspace/files.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { CheckoutChanges } from '../../../workspace/store/handoff/changes.ts';
import { preparedPromptFile } from '../../../workspace/store/handoff/prepared-prompts.ts';
import { firstState, lastRunOfPlan } from '../run/launch.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { handoffFor, workableTask } from './find-task.ts';
import type { HandInOptions } from './verify-only.ts';
import { PreflightContext, preflightVerifyOnly } from './verify-only.ts';

function requireIdle(checkout: Checkout): void {
  const last = lastRun(checkout);
  if (!last) return;
  const { stopReason } = last.snapshot.state;
  if (stopReason === null)
    throw new UserError(
      'A run is in progress in this checkout.',
      'To work on a task meanwhile, get a folder with `ralph task open ID`.',
    );

  const { job } = last.spec.options;
  if (job && stopReason.reason !== 'done')
    throw new UserError(
      `The pipeline "${job.title}" is not finished, and its work is on a branch of its own.`,
      'To work on one of its tasks, get a folder with `ralph task open ID`.',
    );
}

/**
 * Returns a task's prompt. `waiting` means that a run with the `ide` provider is waiting for its answer.
 * Otherwise, every change in the checkout from now on counts as the task's work.
 */
export async function preparePrompt(
  checkout: Checkout,
  asked: HandInOptions,
  name: string | undefined,
  say: Say,
): Promise<{ taskId: string; prompt: string; waiting: boolean; role: string }> {
  const handoff = handoffFor(checkout, name);
  if (handoff)
    return {
      taskId: handoff.taskId,
      prompt: readText(handoff.promptFile) ?? '',
      waiting: true,
      role: handoff.role,
    };
  requireIdle(checkout);
  const ready = await preflightVerifyOnly(checkout, asked, say);
  const { spec, plan } = ready;
  const { id } = await workableTask(asked, plan, name);
  const task = pickTask(plan.tasks, id);
  const state = firstState(
    { ...spec, limits: { ...spec.limits, ...NO_BUDGET } },
    lastRunOfPlan(ready),
    undefined,
  );
  const own = {
    fingerprint: fingerprint(plan.graph, task),
    hasOwnCheck: task.verify !== null,
    workAlreadyLanded: false,
  };
  const { input, promptContext } = attemptStarted(
    { ...state, project: { check: spec.projectCheck === null ? 'none' : 'green', checkedAt: null } },
    {
      task: { ...task, ...own },
      batchedTasks: [],
      base: 'HEAD',
      provider: 'ide',
      slot: 1,
      allowance: NO_BUDGET,
    },
    Date.now(),
  );
  const run = new PreflightContext(ready);
  const { text } = await promptForEditor(run, input, promptContext);
  checkout.home.create();
  replaceFile(preparedPromptFile(checkout, id), text);
  await new CheckoutChanges(checkout, run.plans.trackedPaths).begin(task);
  return { taskId: id, prompt: text, waiting: false, role: 'build' };
}
