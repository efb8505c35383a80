import { join } from 'node:path';
import { type AttemptInput, submittedRef, workRef } from '../../domain/attempt/attempt.ts';
import { conflictIn, type RestoredWork } from '../../domain/attempt/outcome.ts';
import { readIfPresent, replaceFile } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { updateOwnRef } from '../../workspace/git/locks.ts';
import { mergeTrees } from '../../workspace/git/merge.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import { preparedPromptFile } from '../../workspace/store/handoff/prepared-prompts.ts';
import { PROMPT } from '../agents/transcripts/files.ts';
import { tryTaskChecks } from '../checks/index.ts';
import type { Job } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { bookkeepingBetween } from '../landing/merge-queue.ts';
import { readBuildNotes, updateBuildNotes } from './build-notes.ts';
import { captureWork, saveCandidate } from './capture/index.ts';
import { recordSubmodules } from './capture/submodules.ts';
import { prepareWorktree } from './prepare.ts';

/** Makes a candidate without a builder, from the task's earlier work or from a commit that a person submitted. */
export async function restoreCandidate(job: Job, { input }: AttemptRequest): Promise<RestoredWork> {
  const { run, slot } = job;
  // If the verification of submitted work was interrupted, git may have pruned the commit. The work was saved too.
  if (input.recheck?.why === 'submitted' && (await resolveCommit(run.git, input.recheck.commit)))
    return restoreSubmitted(job, input, input.recheck.commit);
  if (input.recheck?.why === 'requeued') {
    const fixed = await afterPersonsFix(job, input);
    if (fixed) return fixed;
  }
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

/** If a person has committed something that makes the task's own check pass, the agent's earlier work is not needed. */
async function afterPersonsFix(job: Job, input: AttemptInput): Promise<RestoredWork | undefined> {
  const { run } = job;
  const { base, task, earlier, key } = input;
  const lastWork = await resolveCommit(run.git, workRef(earlier.at(-1) ?? key));
  const lastBase = lastWork && (await resolveCommit(run.git, `${lastWork}^`));
  if (!task.hasOwnCheck || !lastBase || (await bookkeepingBetween(run, lastBase, base))) return undefined;
  const failsOn = async (commit: string): Promise<boolean> =>
    (await tryTaskChecks(job, { runId: key.runId, commit, taskIds: [task.id] })).failing.length > 0;
  if ((await failsOn(base)) || !(await failsOn(lastBase))) return undefined;
  const tree = await prepareWorktree(job, { ...input, earlier: [] });
  updateBuildNotes(run, key, { handedIn: true });
  const candidate = await saveCandidate(run, input, { tree, changed: false, fromCheckout: false });
  return { candidate, unfinished: null, found: false, conflicted: false, passesOnBase: true };
}

/** The submitted files are captured like a builder's, so that the same files are left out or refused. */
async function restoreSubmitted(job: Job, input: AttemptInput, commit: string): Promise<RestoredWork> {
  const { run, slot } = job;
  await prepareWorktree(job, { ...input, earlier: [] });
  updateBuildNotes(run, input.key, { fromCheckout: true, handedIn: true });
  const prompt = readIfPresent(preparedPromptFile(run.checkout, input.task.id));
  if (prompt) replaceFile(join(run.layout.attempt(input.key), PROMPT), prompt);

  const merged = await mergeTrees(run.git, `${commit}^`, [input.base, commit]);
  if ('conflicts' in merged) {
    // The commit is saved in place of the slot's files, so that the next builder gets it with conflict markers.
    await updateOwnRef(run.git, workRef(input.key), commit);
    slot.update({ ref: null });
    await run.git.attempt(['update-ref', '-d', submittedRef(commit)]);
    return { failure: conflictIn(merged.conflicts).failure };
  }
  await slot.restore(merged.tree);
  await recordSubmodules(slot, merged.tree);
  const captured = await captureWork(job);
  if ('failure' in captured) return captured;
  const candidate = await saveCandidate(run, input, { ...captured, fromCheckout: true });
  await run.git.attempt(['update-ref', '-d', submittedRef(commit)]);
  return { candidate, unfinished: null, found: true, conflicted: false };
}
