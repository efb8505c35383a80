import { join } from 'node:path';
import { type AttemptInput, submittedRef } from '../../domain/attempt/attempt.ts';
import { conflictIn, type RestoredWork } from '../../domain/attempt/outcome.ts';
import { readIfPresent, replaceFile } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { mergeTrees } from '../../workspace/git/merge.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import { preparedPromptFile } from '../../workspace/store/handoff/prepared-prompts.ts';
import { PROMPT } from '../agents/transcripts.ts';
import type { Job } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { readBuildNotes, updateBuildNotes } from './build-notes.ts';
import { captureWork, saveCandidate } from './capture.ts';
import { prepareWorktree } from './prepare.ts';
import { recordSubmodules } from './submodules.ts';

/** Makes a candidate without a builder, from the task's earlier work or from a commit that a person submitted. */
export async function restoreCandidate(job: Job, { input }: AttemptRequest): Promise<RestoredWork> {
  const { run, slot } = job;
  // If the verification of submitted work was interrupted, git may have pruned the commit. The work was saved too.
  if (input.recheck?.why === 'submitted' && (await resolveCommit(run.git, input.recheck.commit)))
    return restoreSubmitted(job, input, input.recheck.commit);
  const tree = await prepareWorktree(job, input);
  const changed = (await changesBetween(run.git, input.base, tree)).length > 0;
  const { fromCheckout, unfinished = null } = readBuildNotes(run, input.key);
  return {
    candidate: await saveCandidate(run, input, { tree, changed, fromCheckout }),
    unfinished,
    found: tree !== input.base,
    conflicted: slot.claim.conflicts.length > 0,
  };
}

/** The submitted files are captured like a builder's, so that the same files are left out or refused. */
async function restoreSubmitted(job: Job, input: AttemptInput, commit: string): Promise<RestoredWork> {
  const { run, slot } = job;
  await prepareWorktree(job, { ...input, earlier: [] });
  updateBuildNotes(run, input.key, { fromCheckout: true });
  const prompt = readIfPresent(preparedPromptFile(run.checkout, input.task.id));
  if (prompt) replaceFile(join(run.layout.attempt(input.key), PROMPT), prompt);

  const merged = await mergeTrees(run.git, `${commit}^`, [input.base, commit]);
  if ('conflicts' in merged) return { failure: conflictIn(merged.conflicts).failure };
  await slot.restore(merged.tree);
  await recordSubmodules(slot, merged.tree);
  const captured = await captureWork(job);
  if ('failure' in captured) return captured;
  const candidate = await saveCandidate(run, input, { ...captured, fromCheckout: true });
  await run.git.attempt(['update-ref', '-d', submittedRef(commit)]);
  return { candidate, unfinished: null, found: true, conflicted: false };
}
