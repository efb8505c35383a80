import * as z from 'zod';
import { MOST_AGENTS } from '../../domain/run/state.ts';
import { listed } from '../../domain/text.ts';
import { action, taskId, words } from './actions/action.ts';
import { agentChoice, chosenAgent } from './actions/agent-choice.ts';
import { createPlan, seedTasks } from './actions/drafting.ts';
import { handInTask, openTaskFolder } from './actions/take-over.ts';
import { rejectDraft } from './pipeline/gate.ts';
import { planName } from './plan/current-plan.ts';
import { addTask, skipTask } from './plan/edit.ts';
import { pause, resume, stop } from './run/control.ts';
import { startLikeLast } from './run/like-last.ts';
import { approve, requeue } from './run/recovery.ts';
import { redo } from './run/redo.ts';
import { shownPlanChoice } from './status/views/shown-plan.ts';

export type { ActionContext } from './actions/action.ts';

const NO_RUN = 'No run is open in this checkout.';
const noReview = z
  .boolean()
  .optional()
  .describe(
    'Turn off the reviewer of tasks, so that a task that its own check does not prove lands as unproved',
  );

/**
 * The actions that the dashboard and the MCP server offer. Each does the same as the matching CLI command.
 */
export const ACTIONS = {
  start_run: action(
    "Starts a background run. By default it has the last run's options, or else the settings. It shares the budget of a run that it continues.",
    {
      plan: words.optional().describe('The plan file; by default the plan that the status shows'),
      iterations: z
        .int()
        .min(1)
        .optional()
        .describe('The maximum number of attempts; by default the whole plan runs'),
      parallel: z.int().min(1).max(MOST_AGENTS).optional().describe('How many agents work at once'),
      noReview,
      ...agentChoice,
    },
    async (context, { noReview, provider, model, ...input }) => {
      const { checkout } = context;
      const { joined } = await startLikeLast(context, {
        ...input,
        ...(noReview !== undefined && { noReview }),
        ...(noReview && { reviewEach: undefined }),
        ...(provider
          ? { agentCommand: undefined, ...chosenAgent(checkout.spec.read(), { provider, model }) }
          : model && { model }),
      });
      if (!joined) return `The run of ${checkout.spec.read()?.files.plan.path} has started.`;
      return provider || model
        ? 'A run is already in progress, and keeps its own agent. To change that, stop it first.'
        : 'A run is already in progress.';
    },
  ),
  pause: action('Lets the running attempts finish, and starts no new ones.', {}, async ({ checkout, say }) =>
    (await pause(checkout, say)) ? 'Paused: no new attempt will start.' : NO_RUN,
  ),
  resume: action(
    'Resumes a run that is paused, waiting, stopped or interrupted.',
    { noReview },
    async ({ checkout, say }, options) => {
      await resume(checkout, say, options);
      return 'The run has resumed.';
    },
  ),
  stop: action(
    'Stops the run once the running attempts finish.',
    { now: z.boolean().optional().describe('Stop the agents immediately, keeping their work') },
    async ({ checkout, say }, { now = false }) => {
      const result = await stop(checkout, say, now);
      if (result === 'no_run') return NO_RUN;
      return result === 'stopped' ? 'Stopped.' : 'The run will stop once the running attempts finish.';
    },
  ),
  approve: action(
    "Approves a pipeline's plan or push, or a task's work or remedy.",
    {
      taskId: taskId.optional(),
      seenPlan: words.optional().describe('The digest of the plan that was shown'),
    },
    async ({ checkout, say }, input) =>
      `Approved ${await approve(checkout, say, input.taskId, input.seenPlan)}.`,
  ),
  requeue: action(
    'Retries a task that was set aside.',
    { taskId, hint: words.optional().describe("Advice, or the answer to the agent's question") },
    async ({ checkout, say }, input) =>
      `${listed(await requeue(checkout, say, input.taskId, input.hint))} is back in the queue.`,
  ),
  redo: action(
    "Builds a task that is done again, as a new commit. Later tasks' work is kept.",
    { taskId, hint: words.optional().describe('What should be different this time') },
    async ({ checkout, say }, input) =>
      `${await redo(checkout, say, input.taskId, input.hint)} will be built again.`,
  ),
  reject_draft: action(
    "Sends a pipeline's drafted plan back to the planner. The revised draft waits for a person's approval.",
    { hint: words.describe('What the planner should change') },
    async ({ checkout, say }, { hint }) => {
      await rejectDraft(checkout, say, hint);
      return 'The planner is revising the draft. The status shows when it waits for approval again.';
    },
  ),
  open_task: openTaskFolder,
  hand_in: handInTask,
  skip: action(
    'Skips a task, so that the tasks that depend on it can run.',
    { taskId },
    async (context, input) => {
      const choice = await shownPlanChoice(context);
      return `Skipped ${(await skipTask(choice, input.taskId)).id} in ${await planName(choice)}.`;
    },
  ),
  add_task: action(
    'Adds a task to the plan, even during a run.',
    {
      title: words,
      notes: words.optional().describe('Extra information for the agent'),
      verify: words.optional().describe("The task's own check, a shell command"),
      dependsOn: z.array(words).optional().describe('The tasks that must be done first'),
    },
    async (context, input) => {
      const choice = await shownPlanChoice(context);
      return `Added ${(await addTask(choice, input)).id} to ${await planName(choice)}.`;
    },
  ),
  seed_tasks: seedTasks,
  create_plan: createPlan,
};
export type ActionName = keyof typeof ACTIONS;
