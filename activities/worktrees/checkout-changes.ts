// Without a sandbox, an agent can write to the user's checkout by its absolute path. ralph cannot tell that from the
// user's own editing, so it only reports the files.
import { join } from 'node:path';
import * as z from 'zod';
import type { AttemptInput } from '../../domain/attempt/attempt.ts';
import { listed, oneLine } from '../../domain/text.ts';
import { JsonFile } from '../../workspace/files.ts';
import {
  checkoutStatusSchema,
  filesChangedSince,
  readCheckoutStatus,
} from '../../workspace/git/checkout-status.ts';
import type { SlotContext } from '../context.ts';

const recordSchema = z.object({ version: z.literal(1), owner: z.string(), status: checkoutStatusSchema });

/** ralph's run files, logs that may be ralph's own output, and files that editors and the desktop keep rewriting. */
const NOISE = /(?:^|\/)\.ralph\/|\.log$|(?:^|\/)(?:nohup\.out|\.DS_Store|\..+\.sw[op])$/;

/**
 * Records the state of the checkout before a builder starts. Returns a function that reports what has changed
 * since, and lists those files.
 */
export async function watchCheckout(
  { run, slot }: SlotContext,
  { provider, task }: AttemptInput,
): Promise<() => Promise<string | undefined>> {
  const { git, spec, journal } = run;
  // An editor's agent is meant to work in the checkout, and a team's worker has none.
  if (spec.sandbox.tool !== null || provider === 'ide' || run.remote) return async () => undefined;
  const { owner } = slot.claim;
  // The state is stored, so that it still applies when a restarted worker adopts the builder.
  const file = new JsonFile(join(slot.folder, '.checkout.json'), recordSchema);
  const stored = file.read();
  const status = stored?.owner === owner ? stored.status : await readCheckoutStatus(git);
  file.write({ version: 1, owner, status });

  return async () => {
    const planFiles = [spec.files.plan.path, spec.files.progress.path];
    const paths = (await filesChangedSince(git, status, spec.branch)).filter(
      (path) => !NOISE.test(path) && !run.isBookkeeping(path) && !planFiles.includes(path),
    );
    if (paths.length === 0) return undefined;
    const files = oneLine(listed(paths), 400);
    journal.append(`${owner}/checkout-changed`, {
      event: 'warning',
      type: 'checkout',
      message: `Your checkout changed during the attempt at ${task.id}: ${files}. If that was not you, an agent wrote there, because no sandbox is on. ralph has left the changes in place; see \`git status\` and \`git log\`.`,
    });
    return files;
  };
}
