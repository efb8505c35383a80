// A task that is built again after it has landed: by `ralph redo`, or because a person reopened it in the plan.
import type { AttemptInput } from '../../../domain/attempt/attempt.ts';
import { completionEntry } from '../../../workspace/plan/progress.ts';
import { closeLog, readEnds } from '../../../workspace/store/run-files/logs.ts';
import { withScratchFile } from '../../../workspace/store/scratch.ts';
import type { RunContext } from '../../context.ts';
import { landingsOfPlan } from '../../regressions/landings.ts';

const DIFF_BYTES_AT_EACH_END = 12_000;

/** The task's latest commit and its diff. Null if it has none, or if that commit has been reverted. */
export async function earlierLandingOf(
  run: RunContext,
  { origin, key }: AttemptInput,
  isRedo: boolean,
): Promise<{ commit: string; diff: string } | null> {
  const { plan, task } = await run.taskAt(origin, key.taskId);
  // Searching a long history is slow, so it is done only if there is a sign of an earlier landing.
  if (!isRedo && !plan.documents.progress?.includes(completionEntry(task))) return null;
  const { commit } =
    (await landingsOfPlan(run, plan, origin)).find(({ taskIds }) => taskIds.includes(task.id)) ?? {};
  if (!commit) return null;
  if (await run.git.run(['rev-list', `--grep=This reverts commit ${commit}`, `${commit}..${origin}`]))
    return null;

  const planFiles = run.plans.trackedPaths.map((path) => `:(exclude,literal)${path}`);
  const diff = await withScratchFile(async (file) => {
    const options = ['--patch', '--find-renames', '--no-commit-id', '--root', `--output=${file}`];
    await run.git.run(['diff-tree', ...options, commit, '--', '.', ...planFiles]);
    closeLog(file);
    return readEnds(file, DIFF_BYTES_AT_EACH_END).toString().trimEnd();
  });
  return { commit: commit.slice(0, 12), diff };
}
