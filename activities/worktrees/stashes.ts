import { updateOwnRef } from '../../workspace/git/locks.ts';
import type { SlotContext } from '../context.ts';

/**
 * Saves the work that a builder stashed, or committed on a branch that it then left. Such work is not in the
 * worktree's files, and would be deleted with the worktree's private repository.
 */
export async function keepStashes({ run: { git, journal }, slot }: SlotContext): Promise<void> {
  const { ref, base, owner } = slot.claim;
  const { privateRepository } = slot.worktree;
  for (const commit of ref ? privateRepository.commitsSetAside() : []) {
    if (!(await privateRepository.export(commit, base))) continue;
    const kept = `${ref}-stash-${commit.slice(0, 7)}`;
    await updateOwnRef(git, kept, commit);
    const message = `The agent left work in a stash or on another branch. That work is kept under ${kept}.`;
    journal.append(`${owner}/stash/${commit}`, { event: 'warning', type: 'work', message });
  }
}
