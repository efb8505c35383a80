// The actions that only a person may take, and so the MCP server does not offer.
import * as z from 'zod';
import { describeSettings } from '../../../domain/config/consent.ts';
import { UserError } from '../../../domain/errors.ts';
import { listed } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { ACTIONS } from '../actions.ts';
import { stopBacklog } from '../forge/backlog.ts';
import { unfollowPull } from '../forge/follow.ts';
import { backlogTargetOf } from '../forge/shown-backlog.ts';
import { openTask } from '../handoff/take-over.ts';
import { resume, sendCommands } from '../run/control.ts';
import { changeLimits } from '../run/limits.ts';
import { mayBeOpen } from '../run/runtime.ts';
import { acceptSettings, untrustedSettings } from '../trust/index.ts';
import { action, type NamedAction, taskId } from './action.ts';
import { limitFields, startWithForm } from './start-form.ts';

const limitShape = z.object(limitFields).partial().shape;

/** Lets an action that starts an agent raise the budget too, which has to happen first if it is spent. */
function withNewLimits(inner: NamedAction): NamedAction {
  return action(
    inner.description,
    { ...inner.schema.shape, ...limitShape },
    async (context, { parallel, maxCost, maxTokens, maxTime, ...input }) => {
      const { checkout, say } = context;
      const limits = await changeLimits(checkout, { parallel, maxCost, maxTokens, maxTime });
      // A run that has closed gets the saved limits when the action starts it again.
      if (Object.keys(limits).length > 0 && mayBeOpen(checkout))
        await sendCommands(checkout, say, [{ kind: 'limit', ...limits }]);
      return inner.run(context, input);
    },
  );
}

export const PERSON_ACTIONS = {
  start: startWithForm,
  requeue: withNewLimits(ACTIONS.requeue),
  redo: withNewLimits(ACTIONS.redo),
  raise_budget: action('Resumes the run with new limits.', limitShape, async ({ checkout, say }, limits) => {
    await resume(checkout, say, limits);
    return 'The run has resumed.';
  }),
  trust: action(
    "Accepts the repository's settings that were shown.",
    { shown: z.array(z.string()) },
    async ({ cwd }, { shown }) => {
      const settings = await untrustedSettings(cwd);
      if (mask(describeSettings(settings).join('\n')) !== shown.join('\n'))
        throw new UserError('The settings have changed since they were shown.', 'Read them again.');
      await acceptSettings(cwd, settings);
      return "The repository's settings are trusted.";
    },
  ),
  take_over: action(
    'Keeps agents off a task, and gives the person a folder with its work.',
    { taskId },
    async ({ checkout, say, cwd }, input) => {
      const { taskId, conflicts, setupProblem } = await openTask(checkout, say, input.taskId, cwd);
      const unresolved = conflicts.length > 0 && `Resolve the conflict markers in ${listed(conflicts)}.`;
      return [`${taskId} is yours.`, setupProblem, unresolved].filter(Boolean).join(' ');
    },
  ),
  stop_backlog: action('Stops the backlog, and keeps its work.', {}, async ({ checkout, say }) =>
    (await stopBacklog(backlogTargetOf(checkout), say))
      ? 'The backlog has stopped. Its work is kept.'
      : 'The backlog is not running.',
  ),
  unfollow: action(
    'Stops following a pull request.',
    { number: z.int().positive() },
    async ({ cwd, say }, { number }) =>
      `ralph no longer follows pull request ${await unfollowPull({ cwd }, String(number), say)}.`,
  ),
};
