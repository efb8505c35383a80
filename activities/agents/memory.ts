import { join } from 'node:path';
import * as z from 'zod';
import type { AttemptInput } from '../../domain/attempt/attempt.ts';
import type { BuilderReport } from '../../domain/attempt/builder-report.ts';
import { rankLearnings } from '../../domain/attempt/memory.ts';
import { listed, oneLine, shorten } from '../../domain/text.ts';
import { failureLines } from '../../domain/verification/excerpt.ts';
import { JsonFile, readIfPresent } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { holdsSecret } from '../../workspace/secrets/scan.ts';
import { digest } from '../../workspace/store/digest.ts';
import { LEARNINGS, learningFile, learningFolders, readLearnings } from '../../workspace/store/learnings.ts';
import { feedbackFile } from '../checks/project-command.ts';
import type { RunContext, SlotContext } from '../context.ts';
import type { BuildNotes } from '../worktrees/build-notes.ts';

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

export async function learningsFor(
  { run, slot }: SlotContext,
  input: AttemptInput,
  failure: string,
): Promise<string> {
  const { spec, checkout } = run;
  if (!spec.memory.learnings) return '';
  const all = readLearnings(
    learningFolders([slot.workDir, join(checkout.root, spec.project)], checkout.home.dir),
  );
  const { title, description, acceptance } = (await run.taskAt(input.base, input.task.id)).task;
  return rankLearnings(
    all,
    [title, description, ...acceptance, ...failureLines(failure)].join(' ').slice(0, 20_000),
  )
    .slice(0, LEARNINGS_IN_PROMPT)
    .map(({ problem, cause, fix }) =>
      shorten(`- Problem: ${problem}\n${cause && `  Cause: ${cause}\n`}  Fix: ${fix}`, LEARNING_CHARACTERS),
    )
    .join('\n');
}

/** Describes how a build repaired an earlier failure: in the builder's words, or else from the failure and the changed files. */
export async function learningOf(
  run: RunContext,
  input: AttemptInput,
  { learning: reported, progressNote }: BuilderReport,
  trees: { from: string; to: string },
): Promise<BuildNotes['learning']> {
  const outputs = input.earlier.map((key) =>
    readIfPresent(feedbackFile(run.layout.attempt(key), input.task.id))?.toString(),
  );
  const output = outputs.findLast(Boolean);
  if (!run.spec.memory.learnings || !output) return null;
  const changed = (await changesBetween(run.git, trees.from, trees.to)).map(({ path }) => path);
  if (changed.length === 0) return null;

  const { name, text } = learningFile({
    problem:
      reported?.problem || `${input.task.title}: ${oneLine(failureLines(output).slice(0, 3).join(' '), 300)}`,
    cause: reported?.cause || '',
    fix: reported?.fix || `${progressNote ?? ''} The repair changed ${listed(changed, 5)}.`.trim(),
    tags: [],
  });
  // The file is committed without passing the gates, so scan it for secrets here.
  return holdsSecret(text) ? null : { path: join(run.spec.project, LEARNINGS, name), text };
}
