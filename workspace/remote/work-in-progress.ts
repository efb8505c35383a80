import * as z from 'zod';
import { type AttemptKey, attemptName, workRef } from '../../domain/attempt/attempt.ts';
import { usageSchema } from '../../domain/run/snapshot.ts';
import type { Usage } from '../../domain/run/usage.ts';
import { updateOwnRef } from '../git/locks.ts';
import type { BranchClone, RefUpdate } from './branch-clone.ts';

/** The folder of refs with work that has not landed. It is sealed, since no gate may have searched it for secrets. */
export const WORK_IN_PROGRESS = 'work';

/** Below what hosting services take in one file. Work of this size is mostly generated. */
const LARGEST_BYTES = 40 << 20;
const workSchema = z.object({
  version: z.literal(1),
  /** The commit, and a pack of its objects. Null if there is none, or it is too large. */
  work: z.object({ commit: z.string().regex(/^[\da-f]+$/), pack: z.string() }).nullable(),
  usage: usageSchema,
});

export const workInProgressRef = (copy: BranchClone, key: AttemptKey): string =>
  copy.ref(WORK_IN_PROGRESS, key.runId, attemptName(key));

const purposeOf = (ref: string): string => `work ${ref.split('/').slice(-2).join('/')}`;

/** `commit` has the attempt's files, on top of `base`. */
export async function packWork(
  copy: BranchClone,
  key: AttemptKey,
  { commit, base, usage }: { commit: string; base: string; usage: Usage },
): Promise<RefUpdate> {
  const ref = workInProgressRef(copy, key);
  const pack = await copy.git.bytes(['pack-objects', '--revs', '--stdout', '--quiet'], {
    input: `${commit}\n^${base}\n`,
  });
  const work = pack.length > LARGEST_BYTES ? null : { commit, pack: pack.toString('base64') };
  return { ref, to: await copy.seal({ version: 1, work, usage }, purposeOf(ref), base) };
}

/** Puts fetched work under the ref that it has on the host that made it. Returns what its agents had spent. */
export async function unpackWork(copy: BranchClone, key: AttemptKey): Promise<Usage | undefined> {
  const ref = workInProgressRef(copy, key);
  const { work, usage } = (await copy.unseal(ref, purposeOf(ref), workSchema)) ?? {};
  if (!work) return usage;
  await copy.git.run(['unpack-objects', '-q'], { input: Buffer.from(work.pack, 'base64') });
  await updateOwnRef(copy.git, workRef(key), work.commit);
  return usage;
}
