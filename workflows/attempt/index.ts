import type { AttemptInput, PreparationStep, PromptContext } from '../../domain/attempt/attempt.ts';
import { afterBuild, type BuildResult } from '../../domain/attempt/outcome.ts';
import { addUsage, NO_USAGE } from '../../domain/run/spending/usage.ts';
import { agents } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';
import { endWith } from '../shared/refusal.ts';

const SUMMARIES: Record<PreparationStep, string> = {
  summary: 'Summarise earlier tasks',
  approach: 'Work out an approach',
};

/** One build of a task, which returns a candidate. It checks nothing and lands nothing. */
export async function attempt({
  input,
  promptContext,
}: {
  input: AttemptInput;
  promptContext: PromptContext;
}): Promise<BuildResult> {
  const request = { runId: input.key.runId, input };
  let usage = NO_USAGE;
  for (const step of input.preparationSteps) {
    const prepared = await runAgentActivity(agents.runPreparationStep, SUMMARIES[step], { ...request, step });
    usage = addUsage(usage, prepared.usage);
  }
  const build = await runAgentActivity(agents.build, 'Agent', { ...request, promptContext });
  const next = afterBuild(build);
  return endWith(
    { ...build, usage: addUsage(usage, build.usage) },
    'kind' in next ? next : { kind: 'built' },
  );
}
