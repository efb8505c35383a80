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
import { TRIGGERS } from '../../domain/record.ts';
import { listed, shorten } from '../../domain/text.ts';
import { readGuidance } from '../../workspace/guidance.ts';
import { readEnds } from '../../workspace/mirror/logs.ts';
import { feedbackFile } from '../commands.ts';
import type { RunContext } from '../context.ts';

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

/** Fills a role's template with what every role is told of the plan and its tasks, and with `own`. */
async function render(
  run: RunContext,
  role: Role,
  { base, key }: AgentOrder,
  { ids, projectCheck, ...own }: { ids: string[]; projectCheck: boolean } & Record<string, unknown>,
): Promise<string> {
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
  return Mustache.render(spec.templates[role], view, {}, { escape: String });
}

/** The whole context of one attempt. Nothing of an earlier session reaches the agent but through this. */
export function buildPrompt(
  run: RunContext,
  order: AttemptOrder,
  { last, ...advice }: Briefing,
): Promise<string> {
  return render(run, 'build', order, {
    ids: tasksOf(order).map(({ id }) => id),
    projectCheck: projectCheckBinds(order),
    several: order.companions.length > 0,
    planFiles: run.plans.trackedPaths.join(', '),
    ignored: listed(run.slot.state.agentsIgnored),
    continues: run.slot.claim.start !== order.base,
    failure: last && { reason: last.reason, output: failureOutput(run, last.key, order.task.id) },
    ...advice,
  });
}

export function diagnosisPrompt(run: RunContext, order: DiagnosisOrder): Promise<string> {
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
