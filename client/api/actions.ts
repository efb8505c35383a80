import * as z from 'zod';
import { UserError } from '../../domain/errors.ts';
import type { RunOptions } from '../../domain/run/spec.ts';
import { MOST_AGENTS } from '../../domain/run/state.ts';
import { listed } from '../../domain/text.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { seedFeature } from './pipeline/seed.ts';
import { agentOf } from './pipeline/single-phase.ts';
import { addTask, openCurrentPlan, planName, skipTask } from './plan/tasks.ts';
import { pause, resume, stop } from './run/control.ts';
import { approve, requeue } from './run/recovery.ts';
import type { Say } from './run/runtime.ts';
import { startRun } from './run/start.ts';
import { shownPlan, shownPlanChoice } from './status/shown-plan.ts';
import { watchRun } from './status/watch.ts';

/** The checkout and plan that the dashboard or the MCP server works on. */
export interface ActionContext {
  checkout: Checkout;
  cwd: string;
  /** The plan to show instead of the last run's plan. */
  plan?: string;
  say: Say;
}

export interface NamedAction {
  description: string;
  shape: z.ZodRawShape;
  /** Validates the input, performs the action, and returns a message that says what happened. */
  run(context: ActionContext, input: unknown): Promise<string>;
}

function action<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: (context: ActionContext, input: z.infer<z.ZodObject<Shape>>) => Promise<string>,
): NamedAction {
  return {
    description,
    shape,
    async run(context, input) {
      const parsed = z.object(shape).safeParse(input);
      if (!parsed.success)
        throw new UserError(z.prettifyError(parsed.error), 'Correct the input, and try again.');
      return run(context, parsed.data);
    },
  };
}

const NO_RUN = 'No run is open in this checkout.';
const words = z.string().trim().min(1).max(20_000);
const taskId = words.describe("The task's id or title");
const noReview = z
  .boolean()
  .optional()
  .describe(
    'Turn off the reviewer of tasks, so that a task that its own check does not prove lands as unproved',
  );

async function runJobToCompletion({ checkout, say }: ActionContext, options: RunOptions): Promise<number> {
  await startRun(options, { say, ready() {} });
  for await (const { ending } of watchRun(checkout.sideJob))
    if (ending && ending.reason !== 'done') throw new UserError(ending.message, ending.next);
  return 0;
}

/**
 * The actions that the dashboard and the MCP server offer. Each does the same as the matching CLI command.
 */
export const ACTIONS = {
  start_run: action(
    "Starts a background run of the plan that the status shows. Uses the last run's agent and check, or else the ones in the settings.",
    {
      iterations: z
        .int()
        .min(1)
        .optional()
        .describe('The maximum number of attempts; by default the whole plan runs'),
      parallel: z.int().min(1).max(MOST_AGENTS).optional().describe('How many agents work at once'),
      noReview,
    },
    async (context, { iterations = null, parallel, noReview }) => {
      const { checkout, cwd, say } = context;
      const { plan, ofLastRun } = shownPlan(context);
      const last = checkout.spec.read()?.options;
      // The new run inherits the last run's check, sandbox, budget and `--no-review`.
      const { verify, sandbox, maxCost, maxTokens, maxTime } = last ?? {};
      const unfinished = last && !last.job && checkout.snapshot.read()?.state.stopReason?.reason !== 'done';
      const asked = {
        cwd,
        plan,
        iterations,
        parallel,
        verify,
        sandbox,
        maxCost,
        maxTokens,
        maxTime,
        noReview: noReview ?? last?.noReview,
        ...agentOf(checkout, {}),
        ...(unfinished && ofLastRun && { branch: last.branch }),
      };
      const given = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
      const { joined } = await startRun({ ...given, cwd }, { say, ready() {} });
      return joined
        ? 'A run is already in progress.'
        : `The run of ${checkout.spec.read()?.files.plan.path} has started.`;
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
    { taskId: taskId.optional() },
    async ({ checkout, say }, input) => `Approved ${await approve(checkout, say, input.taskId)}.`,
  ),
  requeue: action(
    'Retries a task that was set aside.',
    { taskId, hint: words.optional().describe("Advice, or the answer to the agent's question") },
    async ({ checkout, say }, input) =>
      `${listed(await requeue(checkout, say, input.taskId, input.hint))} is back in the queue.`,
  ),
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
  seed_tasks: action(
    'Has an agent add the tasks for a feature. This can take minutes.',
    { feature: words },
    async (context, { feature }) => {
      const choice = { cwd: context.cwd, plan: shownPlan(context).plan };
      const { name } = (await openCurrentPlan(choice)).project;
      const tasks = await seedFeature(context.checkout, choice, feature, {}, (options) =>
        runJobToCompletion(context, options),
      );
      return `Added ${listed(typeof tasks === 'number' ? [] : tasks.map(({ id }) => id))} to ${name}.`;
    },
  ),
};
export type ActionName = keyof typeof ACTIONS;
