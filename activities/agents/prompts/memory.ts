import { join } from 'node:path';
import * as z from 'zod';
import type { AttemptInput } from '../../../domain/attempt/attempt.ts';
import type { BuilderReport } from '../../../domain/attempt/builder-report.ts';
import { lessonOf } from '../../../domain/attempt/learning.ts';
import { type Learning, rankLearnings } from '../../../domain/attempt/memory.ts';
import { shorten } from '../../../domain/text.ts';
import { failureLines } from '../../../domain/verification/checks/excerpt.ts';
import { JsonFile, readIfPresent } from '../../../workspace/files.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { holdsSecret } from '../../../workspace/secrets/scan.ts';
import { digest } from '../../../workspace/store/digest.ts';
import {
  LEARNINGS,
  learningFile,
  learningFolders,
  readLearnings,
} from '../../../workspace/store/learnings.ts';
import { feedbackFile } from '../../checks/project-command.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import type { BuildNotes } from '../../worktrees/build-notes.ts';

const LEARNINGS_IN_PROMPT = 3;
const LEARNING_CHARACTERS = 1000;

const summarySchema = z.object({ version: z.literal(1), text: z.string(), entries: z.number() });

/** An agent's summary of the plan's progress log. `entries` is how many of the log's entries it covers. */
export function summaryFile({ checkout, spec }: RunContext): JsonFile<z.infer<typeof summarySchema>> {
  return new JsonFile(
    checkout.privatePath(`summary-${digest(`${spec.branch} ${spec.files.plan.path}`)}.json`),
    summarySchema,
  );
}

function knownLearnings({ run: { spec, checkout }, slot }: SlotContext): Learning[] {
  return readLearnings(learningFolders([slot.workDir, join(checkout.root, spec.project)], checkout.home.dir));
}

export async function learningsFor(job: SlotContext, input: AttemptInput, failure: string): Promise<string> {
  const { run } = job;
  if (!run.spec.memory.learnings) return '';
  const { title, description, acceptance } = (await run.taskAt(input.base, input.task.id)).task;
  return rankLearnings(
    knownLearnings(job),
    [title, description, ...acceptance, ...failureLines(failure)].join(' ').slice(0, 20_000),
  )
    .slice(0, LEARNINGS_IN_PROMPT)
    .map(({ problem, cause, fix }) =>
      shorten(`- Problem: ${problem}\n${cause && `  Cause: ${cause}\n`}  Fix: ${fix}`, LEARNING_CHARACTERS),
    )
    .join('\n');
}

/** The file for what this build's repair of an earlier failure teaches, if that would help a later task. */
export async function learningOf(
  job: SlotContext,
  input: AttemptInput,
  { learning: reported }: BuilderReport,
  trees: { from: string; to: string },
): Promise<BuildNotes['learning']> {
  const { run } = job;
  const outputs = input.earlier.map((key) =>
    readIfPresent(feedbackFile(run.layout.attempt(key), input.task.id))?.toString(),
  );
  const feedback = outputs.findLast(Boolean);
  if (!run.spec.memory.learnings || !feedback) return null;
  const [before, changes] = await Promise.all([
    changesBetween(run.git, input.base, trees.from),
    changesBetween(run.git, trees.from, trees.to),
  ]);
  const changedBefore = before.map(({ path }) => path);
  const lesson = lessonOf({ reported, feedback, changedBefore, changes }, knownLearnings(job));
  if (!lesson) return null;

  const { name, text } = learningFile({ ...lesson, tags: [] });
  // The file is committed without passing the gates, so scan it for secrets here.
  return holdsSecret(text) ? null : { path: join(run.spec.project, LEARNINGS, name), text };
}
