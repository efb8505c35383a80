import Mustache from 'mustache';
import { type AttemptOrder, projectCheckBinds, tasksOf } from '../domain/attempt.ts';
import { listed, shorten } from '../domain/text.ts';
import { readIfPresent } from '../workspace/files.ts';
import { feedbackFile } from './commands.ts';
import type { RunContext } from './context.ts';
import { resultFile } from './result.ts';

const OBJECTIVE_CHARACTERS = 24_000;
const PROGRESS_LINES = 15;

/** The whole context of one attempt. Nothing of an earlier session reaches the agent but through this. */
export async function buildPrompt(
  run: RunContext,
  order: AttemptOrder,
  hint: string | null,
): Promise<string> {
  const { plan, task } = await run.taskAt(order.base, order.key.taskId);
  const { objective, progress } = plan.documents;
  const clean = (text: string | null): string =>
    (text ?? '')
      .replace(/^\uFEFF/, '')
      .replaceAll('\r\n', '\n')
      .trim();
  const tasks = tasksOf(order).flatMap(({ id }) => plan.graph.byId.get(id) ?? []);
  const checks = [
    ...tasks.map(({ verify }) => verify),
    projectCheckBinds(order) && run.spec.projectCheck,
  ].filter(Boolean);

  const view = {
    task,
    tasks: tasks.map((one) => ({ ...one, parent: plan.graph.byId.get(one.parentId ?? '') ?? null })),
    several: tasks.length > 1,
    planPath: run.spec.files.plan.tracked && run.spec.files.plan.path,
    attempt: order.key.number,
    objective: shorten([clean(objective), plan.context].filter(Boolean).join('\n\n'), OBJECTIVE_CHARACTERS),
    progress: clean(progress)
      .split('\n')
      .filter((line) => line.trim() !== '' && !line.startsWith('# '))
      .slice(-PROGRESS_LINES)
      .map((line) => shorten(line, 600))
      .join('\n'),
    instructions: run.spec.instructions,
    hint,
    checks: [...new Set(checks)],
    planFiles: run.plans.trackedPaths.join(', '),
    ignored: listed(run.slot.state.agentsIgnored),
    continues: run.slot.claim.start !== order.base,
    failure: lastFailure(run, order),
  };
  // The prompt is plain text, so nothing is escaped as HTML.
  return Mustache.render(run.spec.template, view, {}, { escape: String });
}

function lastFailure(
  { layout }: RunContext,
  { earlier, task }: AttemptOrder,
): { reason: string; output: string } | null {
  for (const key of earlier.toReversed()) {
    const outcome = resultFile(layout, key).read()?.outcome;
    if (!outcome || !['refused', 'blocked', 'landed'].includes(outcome.kind)) continue;
    const output =
      readIfPresent(feedbackFile(layout.attempt(key), task.id))
        ?.toString()
        .trimEnd() ?? '';
    return {
      reason: outcome.reason ?? 'it was tried with other tasks, which landed, but its own check failed',
      output,
    };
  }
  return null;
}
