// The values that every prompt about a task has.
import type { Template } from '../../../domain/agent/provider.ts';
import type { SlotInput } from '../../../domain/attempt/attempt.ts';
import { progressEntriesOf } from '../../../domain/attempt/memory.ts';
import { describeBranchFault } from '../../../domain/pipeline/repair-tasks.ts';
import { acceptanceCriteria } from '../../../domain/plan/criteria.ts';
import { quoteNames } from '../../../domain/reporting/text/facts.ts';
import { crewOf } from '../../../domain/run/spec.ts';
import { shorten } from '../../../domain/text.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import { readGuidance } from '../../../workspace/store/guidance.ts';
import { knownToFail } from '../../checks/project-checks.ts';
import { locationOf } from '../../checks/project-command.ts';
import { revisionOf } from '../../checks/revision.ts';
import type { RunContext } from '../../context.ts';
import { knownBranchFault } from '../../repair/branch-fault.ts';
import type { Prompt } from './template.ts';
import { fillTemplate } from './template.ts';

const OBJECTIVE_CHARACTERS = 24_000;
const LOG_TAIL_CHARACTERS = 120_000;

const clean = (text: string | null): string =>
  (text ?? '')
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .trim();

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
  // If the pull request's branch keeps a check from starting, the work must fix that, so no check is excused.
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
