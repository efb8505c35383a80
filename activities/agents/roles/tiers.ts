import type { AttemptInput, PromptContext } from '../../../domain/attempt/attempt.ts';
import { tierOf } from '../../../domain/attempt/memory.ts';
import { crewOf, type ProviderSpec } from '../../../domain/run/spec.ts';
import type { RunContext } from '../../context.ts';
import { readBuildNotes } from '../../worktrees/build-notes.ts';

/** A crew's provider takes precedence. Tiers apply to the run's first provider, and `--model` overrides a tier's model. */
export async function builderOf(
  run: RunContext,
  input: AttemptInput,
  attempt = input.key.number,
): Promise<ProviderSpec> {
  const { spec } = run;
  const { task } = await run.taskAt(input.base, input.task.id);
  const [first] = spec.providers;
  const tier = spec.tiers[tierOf(task.points, attempt)];
  const tiered = {
    ...first,
    model: spec.options.model ?? tier?.model ?? first.model,
    effort: tier?.effort ?? first.effort,
  };
  const crew = crewOf(spec, task)?.provider;
  return crew?.name === input.provider ? crew : tiered;
}

/**
 * Whether the builder starts without the work of the task's failed attempts. A stronger model does better from a
 * clean tree than from a weaker model's edits. A person's work is kept, and so is work that only conflicted with
 * other tasks, or that was worth verifying again.
 */
export async function restartsClean(
  run: RunContext,
  input: AttemptInput,
  { last }: PromptContext,
): Promise<boolean> {
  if (!last || input.recheck || ['conflict', 'fails_with_others'].includes(last.failure.code)) return false;
  const before = await builderOf(run, input, last.key.number);
  const now = await builderOf(run, input);
  const rises = now.name === input.provider && (now.model !== before.model || now.effort !== before.effort);
  return rises && !input.earlier.some((key) => readBuildNotes(run, key).fromCheckout);
}
