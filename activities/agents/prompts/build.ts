import { join } from 'node:path';
import { type AttemptInput, type PromptContext, tasksOf } from '../../../domain/attempt/attempt.ts';
import { describeFailure } from '../../../domain/reporting/text/failure.ts';
import { listed } from '../../../domain/text.ts';
import { submodulesIn } from '../../../workspace/git/special-files/gitmodules.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import { regressionPromptValues } from '../../regressions/prompt-values.ts';
import { listBuildersIgnored } from '../../worktrees/ignored-files.ts';
import { answerFile, failureOutput, quoted } from './attempt-files.ts';
import { conflictingTasksOf } from './conflicting-tasks.ts';
import { earlierLandingOf } from './earlier-landing.ts';
import { learningsFor, summaryFile } from './memory.ts';
import { render } from './render.ts';
import type { Prompt } from './template.ts';

/** The last failure's description and output, for a builder's prompt. */
function lastFailureOf(
  run: RunContext,
  { task }: AttemptInput,
  last: PromptContext['last'],
): { reason: string; output: string } | null {
  return last && { reason: describeFailure(last.failure), output: failureOutput(run, last.key, task.id) };
}

/** The builder's prompt for `ralph prompt`, where there is no worktree yet. */
export async function promptForEditor(
  run: RunContext,
  input: AttemptInput,
  { last, conflicted, regression, redo = false, ...advice }: PromptContext,
): Promise<Prompt> {
  const failure = lastFailureOf(run, input, last);
  return render(run, 'build', input, {
    ids: [input.task.id],
    landedBefore: !regression && (await earlierLandingOf(run, input, redo)),
    planFiles: run.plans.trackedPaths.join(', '),
    failure,
    learnings: await learningsFor({ run, slot: run.workSlot(input.slot) }, input, failure?.output ?? ''),
    regression: regression && (await regressionPromptValues(run, input.origin, regression)),
    ...advice,
  });
}

/** The builder's prompt. Each attempt starts a new session, so this is all that it learns about earlier attempts. */
export async function buildPrompt(
  { run, slot }: SlotContext,
  input: AttemptInput,
  { last, conflicted, regression, redo = false, ...advice }: PromptContext,
  start: { restarts: boolean; findings: string },
): Promise<Prompt> {
  const failure = lastFailureOf(run, input, last);
  return render(run, 'build', input, {
    ...start,
    ids: tasksOf(input).map(({ id }) => id),
    landedBefore: !regression && (await earlierLandingOf(run, input, redo)),
    several: input.batchedTasks.length > 0,
    planFiles: run.plans.trackedPaths.join(', '),
    ignored: last ? listed(await listBuildersIgnored(slot)) : '',
    submodules: listed(((await submodulesIn(slot.worktree.dir)) ?? []).map(({ path }) => path)),
    continues: slot.claim.start !== input.base,
    failure,
    conflicts: listed(slot.claim.conflicts, 50),
    // `rivals` is the released name of the conflicting tasks, which users' own templates refer to.
    rivals:
      conflicted || slot.claim.conflicts.length > 0 ? await conflictingTasksOf({ run, slot }, input) : [],
    learnings: await learningsFor({ run, slot }, input, failure?.output ?? ''),
    summary: run.spec.memory.strategy === 'summary' ? summaryFile(run).read()?.text : '',
    approach: [input.key, ...input.earlier]
      .map((key) => quoted(answerFile(join(run.layout.attempt(key), 'approach'))))
      .find(Boolean),
    regression: regression && (await regressionPromptValues(run, input.origin, regression)),
    ...advice,
  });
}
