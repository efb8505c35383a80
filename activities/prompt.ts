import { join } from 'node:path';
import Mustache from 'mustache';
import { type AttemptOrder, checksFor } from '../domain/attempt.ts';
import { listed, shorten } from '../domain/text.ts';
import { readIfPresent } from '../workspace/files.ts';
import { FEEDBACK_FILE } from './commands.ts';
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
  const checks = checksFor(order)
    .filter((check) => check.binding)
    .map(({ name }) => (name === 'project' ? run.spec.projectCheck : task.verify));

  const view = {
    task,
    attempt: order.key.number,
    objective: shorten([clean(objective), plan.context].filter(Boolean).join('\n\n'), OBJECTIVE_CHARACTERS),
    progress: clean(progress)
      .split('\n')
      .filter((line) => line.trim() !== '' && !line.startsWith('# '))
      .slice(-PROGRESS_LINES)
      .map((line) => shorten(line, 600))
      .join('\n'),
    parent: plan.graph.byId.get(task.parentId ?? '') ?? null,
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
  { earlier }: AttemptOrder,
): { reason: string; output: string } | null {
  for (const key of earlier.toReversed()) {
    const outcome = resultFile(layout, key).read()?.outcome;
    if (outcome?.kind !== 'refused' && outcome?.kind !== 'blocked') continue;
    const output =
      readIfPresent(join(layout.attempt(key), FEEDBACK_FILE))
        ?.toString()
        .trimEnd() ?? '';
    return { reason: outcome.reason ?? '', output };
  }
  return null;
}
