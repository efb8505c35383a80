import { UserError } from '../../../../domain/errors.ts';
import type { ProviderSpec, RunOptions } from '../../../../domain/run/spec.ts';
import { grouped, plural } from '../../../../domain/text.ts';
import type { Plan } from '../../../../workspace/plan/read.ts';
import type { ProjectFiles } from '../../../../workspace/toolchains/folder.ts';
import { openProject } from '../../plan/project.ts';
import { chooseProviders, chooseReviewer, requireCountable } from './provider.ts';

/**
 * The reviewer of a hand-in when `[review]` names no provider: the agent that `ralph run` would start with the
 * same options. Null if that agent cannot be used or is an editor's chat, so that a person approves the work.
 */
export async function defaultHandInReviewer(
  { cwd, plan, provider, model, agentCommand }: RunOptions,
  files: ProjectFiles,
): Promise<ProviderSpec | null> {
  try {
    const project = await openProject({ cwd, plan, provider, model, agentCommand, fallback: [] });
    const [agent] = await chooseProviders(project, files);
    const reviewer = (await chooseReviewer(project, files, agent)) ?? agent;
    const { max_cost: costUsd, max_tokens: tokens } = project.settings.defaults;
    requireCountable([reviewer], { costUsd, tokens });
    return reviewer.name === 'ide' ? null : reviewer;
  } catch (error) {
    if (error instanceof UserError) return null;
    throw error;
  }
}

/** Says how many of a plan's open tasks will need a review or, with review off, will land as unproved. */
export function describeReviewNeeds(
  plan: Plan,
  { enabled, each }: { enabled: boolean; each: boolean },
): string {
  const open = plan.tasks.filter(({ status }) => status === 'todo');
  if (enabled && each) return 'every task will need a review';
  const unchecked = open.filter(({ verify }) => verify === null).length;
  const checked = open.length - unchecked;
  const result = enabled ? 'need a review' : 'land as unproved';
  const unless = 'unless its own check fails before the work and passes after';
  const prefix = enabled ? '' : 'off; ';
  if (unchecked === 0) return `${prefix}a task will ${result} ${unless}`;
  const reason = unchecked === 1 ? 'it has no check of its own' : 'they have no check of their own';
  const certain = `${prefix}${grouped(unchecked)} of ${plural(open.length, 'task')} will ${result}, because ${reason}`;
  return checked === 0 ? certain : `${certain}; so will any other task, ${unless}`;
}
