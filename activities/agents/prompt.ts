import { join } from 'node:path';
import Mustache from 'mustache';
import type { Role } from '../../domain/agent.ts';
import {
  type AgentOrder,
  type AttemptKey,
  type AttemptOrder,
  type Briefing,
  type DiagnosisOrder,
  projectCheckBinds,
  tasksOf,
} from '../../domain/attempt.ts';
import { guardedAs } from '../../domain/guard/layout.ts';
import { TRIGGERS } from '../../domain/record.ts';
import { listed, shorten } from '../../domain/text.ts';
import { sha256 } from '../../workspace/digest.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { readGuidance } from '../../workspace/guidance.ts';
import { readEnds } from '../../workspace/mirror/logs.ts';
import { feedbackFile } from '../commands.ts';
import type { Desk, RunContext } from '../context.ts';
import type { ReviewRequest } from '../contract.ts';
import { writeDiff } from '../evidence.ts';

const OBJECTIVE_CHARACTERS = 24_000;
const PROGRESS_LINES = 15;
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

export interface Prompt {
  text: string;
  /** The hashes of the template and of each thing that was put into it. */
  assembly: { template: string; parts: Record<string, { hash: string; characters: number }> };
}

function assemblyOf(template: string, view: object): Prompt['assembly'] {
  const parts = Object.entries(view).flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return value ? [[name, { hash: sha256(text), characters: text.length }]] : [];
  });
  return { template: sha256(template), parts: Object.fromEntries(parts) };
}

/** Fills a role's template with what every role is told of the plan and its tasks, and with `own`. */
async function render(
  run: RunContext,
  role: Role,
  { base, key }: AgentOrder,
  { ids, projectCheck, ...own }: { ids: string[]; projectCheck: boolean } & Record<string, unknown>,
): Promise<Prompt> {
  const { spec } = run;
  const { plan, task } = await run.taskAt(base, key.taskId);
  const { objective, progress } = plan.documents;
  const tasks = ids.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const checks = [...tasks.map(({ verify }) => verify), projectCheck && spec.projectCheck].filter(Boolean);
  const view = {
    task,
    tasks: tasks.map((one) => ({ ...one, parent: plan.graph.byId.get(one.parentId ?? '') ?? null })),
    planPath: spec.files.plan.tracked && spec.files.plan.path,
    attempt: key.number,
    objective: shorten([clean(objective), plan.context].filter(Boolean).join('\n\n'), OBJECTIVE_CHARACTERS),
    progress: clean(progress?.slice(-OBJECTIVE_CHARACTERS) ?? null)
      .split('\n')
      .filter((line) => line.trim() !== '' && !line.startsWith('# '))
      .slice(-PROGRESS_LINES)
      .map((line) => shorten(line, 600))
      .join('\n'),
    instructions: [spec.instructions, ...readGuidance(run.checkout)].filter(Boolean).join('\n\n'),
    checks: [...new Set(checks)],
    ...own,
  };
  // The prompt is plain text, so nothing is escaped as HTML.
  const text = Mustache.render(spec.templates[role], view, {}, { escape: String });
  return { text, assembly: assemblyOf(spec.templates[role], view) };
}

/** The whole context of one attempt. Nothing of an earlier session reaches the agent but through this. */
export function buildPrompt(
  { run, slot }: Desk,
  order: AttemptOrder,
  { last, ...advice }: Briefing,
): Promise<Prompt> {
  return render(run, 'build', order, {
    ids: tasksOf(order).map(({ id }) => id),
    projectCheck: projectCheckBinds(order),
    several: order.companions.length > 0,
    planFiles: run.plans.trackedPaths.join(', '),
    ignored: listed(slot.state.agentsIgnored),
    continues: slot.claim.start !== order.base,
    failure: last && { reason: last.reason, output: failureOutput(run, last.key, order.task.id) },
    ...advice,
  });
}

export function diagnosisPrompt(run: RunContext, order: DiagnosisOrder): Promise<Prompt> {
  const { history, trigger, key } = order;
  const last = history.at(-1)?.key ?? key;
  return render(run, 'diagnose', order, {
    ids: [key.taskId],
    projectCheck: true,
    why: TRIGGERS[trigger],
    history: history.map((tried) => ({ ...tried, number: tried.key.number })),
    output: failureOutput(run, last, key.taskId),
    answer: quoted(answerFile(run.layout.attempt(last))),
    diff: quoted(join(run.layout.attempt(last), 'diff.patch')),
  });
}

const DIFF_BYTES = 120_000;

export async function reviewPrompt(
  run: RunContext,
  { order, tree, about, taskIds }: ReviewRequest,
): Promise<Prompt> {
  const folder = run.layout.attempt(order.key);
  const changes = await changesBetween(run.git, order.base, tree);
  // A long diff is cut, and what bears on the checks must not be the part that goes.
  const weight = (section: string): number => Number(!guardedAs(/ b\/(.*)/.exec(section)?.[1] ?? ''));
  const sections = readEnds(await writeDiff(run, order, tree), 4 << 20)
    .toString()
    .split(/^(?=diff --git )/m);
  const diff = sections.sort((a, b) => weight(a) - weight(b)).join('');
  return render(run, 'review', order, {
    ids: taskIds,
    projectCheck: true,
    about,
    files: listed(
      changes.map(({ path, kind }) => `${path} (${kind})`),
      200,
    ),
    diff: shorten(diff, DIFF_BYTES).trimEnd(),
    cut: diff.length > DIFF_BYTES,
    output: failureOutput(run, order.key, order.task.id),
    answer: quoted(answerFile(folder)),
  });
}
