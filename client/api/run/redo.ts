import { UserError } from '../../../domain/errors.ts';
import { shellQuote } from '../../../domain/text.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { readStatus } from '../status/index.ts';
import { sendCommands } from './control.ts';
import type { Say } from './runtime.ts';

/** Has a task that is done built again, as a new commit on top of the later tasks' work. Returns its id. */
export async function redo(checkout: Checkout, say: Say, name: string, hint?: string): Promise<string> {
  const { tasks, runId, plan } = await readStatus(checkout, checkout.root);
  const { id, status, attempts } = pickTask(tasks, name);
  if (status !== 'done')
    throw new UserError(
      `${id} is not done, so there is nothing to redo.`,
      `To give its next attempt advice, run \`ralph requeue ${shellQuote(id)} --hint "…"\`.`,
    );
  if (runId === null)
    throw new UserError(
      `${plan} has no run to continue, so ralph does not know which agent to use.`,
      `Mark ${id} as open in the plan, add your feedback to its text, and run \`ralph run\`.`,
    );
  (await import('../handoff/take-over.ts')).closeTaskFolder(checkout, id);
  const feedback = hint?.trim() ? maskInstructions(hint) : undefined;
  await sendCommands(checkout, say, [{ kind: 'redo', taskId: id, hint: feedback, attempts }]);
  return id;
}
