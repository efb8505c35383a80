import { basename, relative } from 'node:path';
import { readList } from '../../../activities/pipeline/calls.ts';
import { UserError } from '../../../domain/errors.ts';
import type { DraftTask } from '../../../domain/plan/draft.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import { openCheckout } from '../context.ts';
import { openCurrentPlan } from '../plan/current-plan.ts';
import { openSettings, type Project } from '../plan/project.ts';
import {
  diffAgainst,
  formatOf,
  pathsFor,
  renderDraft,
  requireNoPlanAt,
  type SpecFormat,
  writeAll,
} from './drafts.ts';
import { type Objective, readObjective } from './objective.ts';
import { draftIn, type JobRunner, runSideJob } from './seed.ts';
import type { AgentOptions } from './single-phase.ts';

const MAX_QUESTIONS = 5;

export interface SpecRequest extends Pick<PipelineJob, 'skipResearch' | 'skipAnalyze'> {
  cwd: string;
  /** A sentence, the path of a PRD, or a GitHub issue. With `regenerate`, the default is the plan's own PRD. */
  objective: string | undefined;
  format: SpecFormat;
  /** Replace the current plan, keeping its finished tasks. */
  regenerate?: boolean;
  /** The plan to regenerate, instead of the current one. */
  plan?: string;
  agent: AgentOptions;
}

/** The steps of writing a spec that involve the user. */
export interface SpecInteraction {
  runJob: JobRunner;
  /** Returns an answer for each question, empty if the user has none. Without this, no questions are asked. */
  interview?(questions: readonly string[]): Promise<string[]>;
  /** Gets a diff for each file that would be replaced. */
  confirmReplace(diffs: string[]): Promise<boolean>;
}

/** Paths are relative to the request's `cwd`. */
export type SpecResult =
  | { kind: 'written'; files: string[]; tasks: DraftTask[] }
  | { kind: 'declined'; draftFolder: string }
  | { kind: 'failed'; exitCode: number };

/** Has agents draft a PRD and a plan, and writes them into the project. */
export async function writeSpec(request: SpecRequest, interaction: SpecInteraction): Promise<SpecResult> {
  const { cwd, regenerate, skipResearch, skipAnalyze, agent } = request;
  if (request.plan !== undefined && !regenerate)
    throw new UserError('--plan names the plan to regenerate.', 'Add --regenerate, or leave out --plan.');
  const old = regenerate ? (await openCurrentPlan({ cwd, plan: request.plan })).project : undefined;
  if (old) requireValid(old.plan, old.name);
  const { root, dir } = old ?? openSettings({ cwd });
  const format = old ? formatOf(old) : request.format;
  let objective =
    old && request.objective === undefined ? prdOf(old) : await readObjective(cwd, request.objective ?? '');
  const paths = old
    ? [old.paths.plan, ...(format === 'tasks.json' ? [old.paths.objective ?? `${dir}/.ralph/prd.md`] : [])]
    : pathsFor(dir, format, objective.title);
  if (!old) requireNoPlanAt(paths, cwd, objective.objective);
  const before = paths.map(readText);
  const run = (job: PipelineJob, plan?: string): ReturnType<typeof runSideJob> =>
    runSideJob(openCheckout(cwd), { cwd, plan, job }, agent, interaction.runJob);

  if (interaction.interview) {
    const folder = await run({ kind: 'interview', ...objective });
    if (typeof folder === 'number') return { kind: 'failed', exitCode: folder };
    const questions = readList(folder.answer('interview') ?? '', 'questions')?.slice(0, MAX_QUESTIONS) ?? [];
    objective = withAnswers(objective, questions, await interaction.interview(questions));
  }
  const folder = await run(
    { kind: 'spec', ...objective, skipResearch, skipAnalyze, ...(old && { extends: 'finished' }) },
    old?.paths.plan,
  );
  if (typeof folder === 'number') return { kind: 'failed', exitCode: folder };

  const draft = draftIn(folder);
  const texts = await renderDraft(draft, format, paths, { root, dir }, old);
  const draftFolder = relative(cwd, folder.dir);
  if (old) {
    const diffs = await Promise.all([...texts].map(([file, text]) => diffAgainst(root, file, text)));
    if (!(await interaction.confirmReplace(diffs))) return { kind: 'declined', draftFolder };
    for (const [index, file] of paths.entries())
      folder.write(`replaced/${basename(file)}`, before[index] ?? '');
  }
  const changed = paths.find((file, index) => readText(file) !== before[index]);
  if (changed)
    throw new UserError(
      `${relative(cwd, changed)} changed while the draft was being written, so nothing was overwritten.`,
      `The draft is in ${draftFolder}.`,
    );
  writeAll(texts);
  return { kind: 'written', files: [...texts.keys()].map((file) => relative(cwd, file)), tasks: draft.tasks };
}

/** Appends the answers to the objective's text, so that they also appear in a PRD that is kept as written. */
function withAnswers(
  objective: Objective,
  questions: readonly string[],
  answers: readonly string[],
): Objective {
  const answered = questions.flatMap((question, index) =>
    answers[index] ? `- ${question} ${maskInstructions(answers[index])}` : [],
  );
  return answered.length === 0
    ? objective
    : { ...objective, objective: `${objective.objective}\n\nThe owner's answers:\n${answered.join('\n')}` };
}

function prdOf({ plan, name }: Project): Objective {
  const objective = (plan.documents.objective ?? plan.context.replace(/^## Tasks\s*$/m, '')).trim();
  if (objective === '') throw new UserError(`${name} has no PRD to plan from.`, 'Give an objective too.');
  return { title: oneLine(objective.replace(/^#+ */, '').split('\n')[0] ?? '', 100), objective, isPrd: true };
}
