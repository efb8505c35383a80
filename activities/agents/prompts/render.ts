import { join } from 'node:path';
import Mustache from 'mustache';
import type { Template } from '../../../domain/agent/provider.ts';
import type { SlotInput } from '../../../domain/attempt/attempt.ts';
import {
  type AttemptInput,
  type AttemptKey,
  type DiagnosisInput,
  type PromptContext,
  tasksOf,
} from '../../../domain/attempt/attempt.ts';
import { progressEntriesOf, trimPrompt } from '../../../domain/attempt/memory.ts';
import { TRIGGERS } from '../../../domain/attempt/task-record.ts';
import { describeBranchFault } from '../../../domain/pipeline/repair-tasks.ts';
import { acceptanceCriteria } from '../../../domain/plan/criteria.ts';
import { describeFacts, quoteNames } from '../../../domain/reporting/text/facts.ts';
import { describeFailure } from '../../../domain/reporting/text/failure.ts';
import { crewOf } from '../../../domain/run/spec.ts';
import { listed, shorten } from '../../../domain/text.ts';
import { packageFile, readText } from '../../../workspace/files.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { submodulesIn } from '../../../workspace/git/special-files/gitmodules.ts';
import { maskInstructions, maskStrings } from '../../../workspace/secrets/mask.ts';
import { sha256 } from '../../../workspace/store/digest.ts';
import { readGuidance } from '../../../workspace/store/guidance.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { guardedKind } from '../../../workspace/toolchains/index.ts';
import { knownToFail } from '../../checks/project-checks.ts';
import { feedbackFile, locationOf } from '../../checks/project-command.ts';
import { revisionOf } from '../../checks/revision.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import type { ReviewRequest } from '../../contract.ts';
import { startOfWork } from '../../gates/committed.ts';
import { writeDiff } from '../../landing/evidence.ts';
import { measurementsFile } from '../../proof/measurements.ts';
import { regressionPromptValues } from '../../regressions/prompt-values.ts';
import { knownBranchFault } from '../../repair/branch-fault.ts';
import { mergeOfTask } from '../../repair/merge-task.ts';
import { listBuildersIgnored } from '../../worktrees/ignored-files.ts';
import { conflictingTasksOf } from './conflicting-tasks.ts';
import { earlierLandingOf } from './earlier-landing.ts';
import { learningsFor, summaryFile } from './memory.ts';

const OBJECTIVE_CHARACTERS = 24_000;
const LOG_TAIL_CHARACTERS = 120_000;
const QUOTED_BYTES_AT_EACH_END = 8000;

export const answerFile = (folder: string): string => join(folder, 'answer.txt');

const quoted = (file: string): string => readEnds(file, QUOTED_BYTES_AT_EACH_END).toString().trimEnd();

const clean = (text: string | null): string =>
  (text ?? '')
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .trim();

const failureOutput = ({ layout }: RunContext, key: AttemptKey, taskId: string): string =>
  quoted(feedbackFile(layout.attempt(key), taskId));

/** The last failure's description and output, for a builder's prompt. */
function lastFailureOf(
  run: RunContext,
  { task }: AttemptInput,
  last: PromptContext['last'],
): { reason: string; output: string } | null {
  return last && { reason: describeFailure(last.failure), output: failureOutput(run, last.key, task.id) };
}

export interface Prompt {
  text: string;
  /** The check commands that the prompt names. */
  checks?: string[];
  /** For the evidence: the hashes of the template and of each value in it, and how many characters of each were cut. */
  assembly: {
    template: string;
    parts: Record<string, { hash: string; characters: number }>;
    omitted: Record<string, number>;
  };
}

/**
 * Templates quote an agent's text between fences of eight backticks, so no value may contain such a fence. A
 * prompt is plain text, so nothing is escaped as HTML.
 */
const escapeFences = (value: unknown): string =>
  String(value).replace(/`{8,}/g, (fence) => `[${fence.length} backticks]`);

export function fillTemplate(
  { spec }: RunContext,
  name: Template,
  whole: Record<string, unknown>,
  maxCharacters = Number.POSITIVE_INFINITY,
): Prompt {
  const template = spec.templates[name] ?? readText(packageFile(`prompts/${name}.md`)) ?? '';
  const { text, view, omitted } = trimPrompt(
    maskStrings(whole, maskInstructions),
    (some) => Mustache.render(maskInstructions(template), some, {}, { escape: escapeFences }),
    maxCharacters,
  );
  const parts = Object.entries(view).flatMap(([part, value]) => {
    const content = typeof value === 'string' ? value : JSON.stringify(value);
    return value ? [[part, { hash: sha256(content), characters: content.length }]] : [];
  });
  return { text, assembly: { template: sha256(template), parts: Object.fromEntries(parts), omitted } };
}

export function instructionsOf({ spec, checkout }: RunContext, more = ''): string {
  return [spec.instructions, more, ...readGuidance(checkout)].filter(Boolean).join('\n\n');
}

/**
 * Fills a template with the values about the plan and its tasks that every agent gets, plus those in `extra`.
 */
export async function render(
  run: RunContext,
  template: Template,
  { origin, key, hint }: SlotInput & { hint?: string },
  { ids, ...extra }: { ids: string[] } & Record<string, unknown>,
): Promise<Prompt> {
  const { spec } = run;
  const { strategy, window, promptCharacters } = spec.memory;
  const { plan, task } = await run.taskAt(origin, key.taskId);
  const { objective, progress } = plan.documents;
  const fault = knownBranchFault(run, origin);
  const tasks = ids
    .flatMap((id) => plan.graph.byId.get(id) ?? [])
    .map((one) =>
      fault ? { ...one, description: `${one.description}\n\n${describeBranchFault(fault)}` } : one,
    );
  const revision = await revisionOf(run, origin);
  // A check that the branch keeps from starting must pass after the work.
  const failing = fault ? [] : knownToFail(run, revision, locationOf(run, key));
  const required = revision.checks.filter(({ command }) => !failing.some((one) => one.command === command));
  const checks = [...tasks.flatMap(({ verify }) => verify ?? []), ...required.map(({ command }) => command)];
  const builds = template === 'build';
  const fullObjective = maskInstructions([clean(objective), plan.context].filter(Boolean).join('\n\n'));
  const view = {
    task,
    tasks: tasks.map((one) => ({
      ...one,
      // A reviewer answers for each criterion, so it gets one list of them all.
      acceptance: template === 'review' ? acceptanceCriteria(one) : one.acceptance,
      // A builder's prompt has a section for the hint. A reviewer must count it as a part of the task.
      description:
        hint && !builds && one.id === key.taskId
          ? `${one.description}\n\nThe project's owner has added this, and the work must follow it: ${hint}`.trim()
          : one.description,
      parent: plan.graph.byId.get(one.parentId ?? '') ?? null,
    })),
    planPath: spec.files.plan.tracked && spec.files.plan.path,
    attempt: key.number,
    objective: builds ? fullObjective : shorten(fullObjective, OBJECTIVE_CHARACTERS),
    progress: progressEntriesOf(progress?.slice(-LOG_TAIL_CHARACTERS) ?? '')
      // A task that has been reopened is not completed, whatever the log says.
      .filter((entry) => !tasks.some((one) => entry.includes(`Completed: ${one.id} - `)))
      .slice(strategy === 'verbatim' ? -1 : -window)
      .join('\n'),
    instructions: instructionsOf(run, builds ? crewOf(spec, task)?.instructions : ''),
    checks: [...new Set(checks)],
    alreadyFailing: failing.flatMap(({ kind, command, tests }) =>
      kind === 'test' && !checks.includes(command) ? { command, tests: quoteNames(tests) } : [],
    ),
    reviewed: spec.reviewEnabled,
    ...extra,
  };
  return { ...fillTemplate(run, template, view, builds ? promptCharacters : undefined), checks: view.checks };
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
    // Users' own templates refer to the conflicting tasks by this name.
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

export function diagnosisPrompt(run: RunContext, input: DiagnosisInput): Promise<Prompt> {
  const { history, trigger, key } = input;
  const last = history.at(-1)?.key ?? key;
  return render(run, 'diagnose', input, {
    ids: [key.taskId],
    why: TRIGGERS[trigger],
    history: history.map(({ failure, ...attempt }) => ({
      ...attempt,
      number: attempt.key.number,
      reason: describeFailure(failure),
      signature: failure.signature,
    })),
    output: failureOutput(run, last, key.taskId),
    answer: quoted(answerFile(run.layout.attempt(last))),
    diff: quoted(join(run.layout.attempt(last), 'diff.patch')),
  });
}

const DIFF_BYTES = 120_000;

export async function reviewPrompt(
  run: RunContext,
  { input, tree, taskIds }: ReviewRequest,
  about: string[],
  refused: string,
): Promise<Prompt> {
  const folder = run.layout.attempt(input.key);
  const measured = measurementsFile(folder).read();
  const base = (await mergeOfTask(run, input))?.tree ?? (await startOfWork(run, input));
  const changes = await changesBetween(run.git, base, tree);
  // A long diff is cut at its end, so put tests and check settings first.
  const weight = (section: string): number => Number(!guardedKind(/ b\/(.*)/.exec(section)?.[1] ?? ''));
  const sections = readEnds(await writeDiff(run, { ...input, base }, tree), 4 << 20)
    .toString()
    .split(/^(?=diff --git )/m);
  const diff = sections.sort((a, b) => weight(a) - weight(b)).join('');
  return render(run, 'review', input, {
    ids: taskIds,
    about,
    refused,
    facts: measured ? describeFacts(measured.facts) : [],
    comparisons: measured?.comparisons ?? [],
    files: listed(
      changes.map(({ path, kind }) => `${path} (${kind})`),
      200,
    ),
    diff: shorten(diff, DIFF_BYTES).trimEnd(),
    cut: diff.length > DIFF_BYTES,
    output: failureOutput(run, input.key, input.task.id),
    answer: quoted(answerFile(folder)),
  });
}
