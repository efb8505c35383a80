// `git gc --prune=now` deletes every object that no ref reaches. Objects that a running attempt still needs,
// such as the merge queue's commits, get a ref here until that attempt has ended.
import { updateOwnRef } from '../../workspace/git/locks.ts';
import type { RunContext } from '../context.ts';

const pinsOf = ({ checkout }: RunContext): string => `refs/ralph/pins/${checkout.id}/`;

export async function pinObject(run: RunContext, sequence: number, object: string): Promise<void> {
  await updateOwnRef(run.git, `${pinsOf(run)}${sequence}/${object}`, object);
}

/** Deletes the pins of every attempt that is not active. A pin that cannot be deleted now is deleted by a later call. */
export async function releasePins(run: RunContext, activeSequences: readonly number[]): Promise<void> {
  const refs = await run.git.run(['for-each-ref', '--format=%(refname)', pinsOf(run)]);
  const stale = refs
    .split('\n')
    .filter((ref) => ref && !activeSequences.includes(Number(ref.split('/').at(-2))));
  if (stale.length === 0) return;
  await run.git.attempt(['update-ref', '--stdin'], { input: stale.map((ref) => `delete ${ref}\n`).join('') });
}
