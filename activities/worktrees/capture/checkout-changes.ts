// Without a sandbox, an agent can write to the user's checkout by its absolute path. ralph cannot tell that from the
// user's own editing, so it only reports the files.
import { join } from 'node:path';
import * as z from 'zod';
import type { AttemptInput } from '../../../domain/attempt/attempt.ts';
import { isWithinAny } from '../../../domain/paths.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { JsonFile } from '../../../workspace/files.ts';
import {
  checkoutStatusSchema,
  filesChangedSince,
  readCheckoutStatus,
} from '../../../workspace/git/checkout/checkout-status.ts';
import type { SlotContext } from '../../context.ts';
import type { Slot } from '../slot.ts';

const recordSchema = z.object({ version: z.literal(1), owner: z.string(), status: checkoutStatusSchema });

/** ralph's run files, logs that may be ralph's own output, and files that editors and the desktop keep rewriting. */
const NOISE = /(?:^|\/)\.ralph\/|\.log$|(?:^|\/)(?:nohup\.out|\.DS_Store|\..+\.sw[op])$/;

/** The state is stored, so that it still applies when a restarted worker adopts the builder. */
const recordFile = ({ folder }: Slot): JsonFile<z.infer<typeof recordSchema>> =>
  new JsonFile(join(folder, '.checkout.json'), recordSchema);

/** Records the state of the checkout before a builder starts. */
export async function recordCheckout({ run, slot }: SlotContext, { provider }: AttemptInput): Promise<void> {
  // An editor's agent is meant to work in the checkout, and a team's worker has none.
  if (run.spec.sandbox.tool !== null || provider === 'ide' || run.remote) return;
  const { owner } = slot.claim;
  const file = recordFile(slot);
  if (file.read()?.owner !== owner)
    file.write({ version: 1, owner, status: await readCheckoutStatus(run.git) });
}

/** Warns about the files that have changed since `recordCheckout`, and lists them. */
export async function reportCheckoutChanges(
  { run, slot }: SlotContext,
  taskId: string,
): Promise<string | undefined> {
  const { git, spec, journal } = run;
  const record = recordFile(slot).read();
  if (record?.owner !== slot.claim.owner) return undefined;
  const planFiles = [spec.files.plan.path, spec.files.progress.path];
  const paths = (await filesChangedSince(git, record.status, spec.branch)).filter(
    (path) => !NOISE.test(path) && !run.isBookkeeping(path) && !isWithinAny(planFiles, path),
  );
  if (paths.length === 0) return undefined;
  const files = oneLine(listed(paths), 400);
  journal.append(`${record.owner}/checkout-changed`, {
    event: 'warning',
    type: 'checkout',
    message: `Your checkout changed during the attempt at ${taskId}: ${files}. If that was not you, an agent wrote there, because no sandbox is on. ralph has left the changes in place; see \`git status\` and \`git log\`.`,
  });
  return files;
}
