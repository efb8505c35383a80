// The actions in which an agent writes tasks.
import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import * as z from 'zod';
import { UserError } from '../../../domain/errors.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { openCheckout } from '../context.ts';
import { eventLines } from '../format/events.ts';
import { type JobRunner, seedFeature } from '../pipeline/seed.ts';
import { writeSpec } from '../pipeline/spec.ts';
import { planName } from '../plan/current-plan.ts';
import { startRun } from '../run/start.ts';
import { shownPlanChoice } from '../status/views/shown-plan.ts';
import { watchRun } from '../status/watch.ts';
import { type ActionContext, action, words } from './action.ts';
import { agentChoice, chosenAgent } from './agent-choice.ts';

const jobRunner =
  ({ checkout, say }: ActionContext): JobRunner =>
  async (options) => {
    await startRun(options, { say, ready() {} });
    for await (const { events, ending } of watchRun(checkout.sideJob)) {
      for (const line of events.flatMap((event) => eventLines(event, {}))) say(line);
      if (ending && ending.reason !== 'done') throw new UserError(ending.message, ending.next);
    }
    return 0;
  };

/** An objective may name a file, whose text then goes to a model and into the plan. */
function requireInside({ checkout, cwd }: ActionContext, objective: string): string {
  const file = resolve(cwd, objective);
  if (existsSync(file) && /^\.\.(?:\/|$)/.test(relative(checkout.root, realpathSync(file))))
    throw new UserError(`${oneLine(objective)} is outside the repository.`, 'Give its text instead.');
  return objective;
}

const objective = words.describe(
  "What to build, in words, or a PRD's path in the repository, or an issue as #12",
);

export const createPlan = action(
  'Has agents write a PRD and a plan for a project that has none. Runs no task, and overwrites nothing. This can take minutes.',
  {
    objective,
    quick: z
      .boolean()
      .optional()
      .describe('Skip the research before the draft, and the check for gaps after it'),
    ...agentChoice,
  },
  async (context, { objective, quick, ...agent }) => {
    const result = await writeSpec(
      {
        cwd: context.cwd,
        objective: requireInside(context, objective),
        format: 'tasks.json',
        skipResearch: quick,
        skipAnalyze: quick,
        agent: chosenAgent(context.checkout.spec.read(), agent),
      },
      { runJob: jobRunner(context), confirmReplace: async () => false },
    );
    if (result.kind !== 'written') throw new UserError('No plan was written.', 'See `ralph pipeline list`.');
    return [
      `Wrote ${result.files.join(' and ')}, with these tasks and their checks:`,
      ...result.tasks.map(({ id, title, check }) => `${id} ${title}: ${check}`),
      `To run them, call start_run with the plan ${result.files[0]}.`,
    ].join('\n');
  },
);

export const seedTasks = action(
  'Has an agent add the tasks for a feature. This can take minutes.',
  { feature: objective, ...agentChoice },
  async (context, { feature, ...agent }) => {
    const { checkout, origin } = context;
    const own = origin ? { ...context, cwd: origin, checkout: openCheckout(origin) } : context;
    const choice = await shownPlanChoice(context);
    const name = await planName(choice);
    const chosen = chosenAgent(checkout.spec.read(), agent);
    const tasks = await seedFeature(
      { ...choice, origin },
      requireInside(own, feature),
      chosen,
      jobRunner(own),
    );
    return `Added ${listed(typeof tasks === 'number' ? [] : tasks.map(({ id }) => id))} to ${name}.`;
  },
);
