import * as z from 'zod';
import { type AttemptKey, attemptName, workRef } from '../../domain/attempt/attempt.ts';
import type { Usage } from '../../domain/run/spending/usage.ts';
import { usageSchema } from '../../domain/run/spending/usage-schema.ts';
import { updateOwnRef } from '../git/locks.ts';
import { resolveCommit } from '../git/refs.ts';
import { attachmentsSchema, collectAttachments, restoreAttachments } from './attachments.ts';
import type { BranchClone, RefUpdate } from './branch-clone.ts';

/**
 * The ref folder for work that has not landed. The work is encrypted, because it has passed no gate.
 */
export const WORK_IN_PROGRESS = 'work';

/** Below the file size limit of git hosting services. Work that is larger is mostly generated files. */
const MAX_PACK_BYTES = 40 << 20;
const workSchema = z.object({
  version: z.literal(1),
  /** The commit and a pack of its objects. Null if there is no work or the pack is too large. */
  work: z.object({ commit: z.string().regex(/^[\da-f]+$/), pack: z.string() }).nullable(),
  /** The commit is a copy of the work without its secrets. */
  masked: z.boolean().optional(),
  attachments: attachmentsSchema.optional(),
  usage: usageSchema,
});

export const workInProgressRef = (clone: BranchClone, key: AttemptKey): string =>
  clone.ref(WORK_IN_PROGRESS, key.runId, attemptName(key));

const purposeOf = (ref: string): string => `work ${ref.split('/').slice(-2).join('/')}`;

/** Packs and encrypts an attempt's `commit`, whose parent is `base`. Returns the ref update to push. */
export async function packWork(
  clone: BranchClone,
  key: AttemptKey,
  { commit, base, masked, usage }: { commit: string; base: string; masked: boolean; usage: Usage },
): Promise<RefUpdate> {
  const ref = workInProgressRef(clone, key);
  const pack = await clone.git.bytes(['pack-objects', '--revs', '--stdout', '--quiet'], {
    input: `${commit}\n^${base}\n`,
  });
  const work = pack.length > MAX_PACK_BYTES ? null : { commit, pack: pack.toString('base64') };
  const attachments = await collectAttachments(
    clone.git,
    { ref: workRef(key), commit, base },
    MAX_PACK_BYTES - pack.length,
  );
  return {
    ref,
    to: await clone.seal({ version: 1, work, masked, attachments, usage }, purposeOf(ref), base),
  };
}

/** Restores fetched work under the attempt's local work ref. Returns the attempt's usage so far. */
export async function unpackWork(clone: BranchClone, key: AttemptKey): Promise<Usage | undefined> {
  const ref = workInProgressRef(clone, key);
  const { work, masked, attachments, usage } = (await clone.unseal(ref, purposeOf(ref), workSchema)) ?? {};
  if (attachments) await restoreAttachments(clone.git, workRef(key), attachments);
  // The host that did the work keeps the original.
  if (!work || (masked && (await resolveCommit(clone.git, workRef(key))))) return usage;
  await clone.git.run(['unpack-objects', '-q'], { input: Buffer.from(work.pack, 'base64') });
  await updateOwnRef(clone.git, workRef(key), work.commit);
  return usage;
}
