import { durationMs } from '../../../domain/config/duration.ts';
import { providersOf, type RunOptions } from '../../../domain/run/spec.ts';
import type { Limits } from '../../../domain/run/state.ts';
import { Git } from '../../../workspace/git/git.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { requireCountable } from '../preflight/agents/provider.ts';
import { requireGitFor } from '../preflight/repository.ts';

export type LimitOptions = Pick<RunOptions, 'maxCost' | 'maxTokens' | 'maxTime' | 'parallel'>;

/** Saves new limits in the run's options, so that they still apply after a resume, and returns them. */
export async function changeLimits(
  checkout: Checkout,
  { maxCost, maxTokens, maxTime, parallel }: LimitOptions,
): Promise<Partial<Limits>> {
  await requireGitFor(new Git(checkout.root), parallel ?? 1);
  const limits = {
    ...(parallel !== undefined && { parallel }),
    ...(maxCost !== undefined && { costUsd: maxCost }),
    ...(maxTokens !== undefined && { tokens: maxTokens }),
    ...(maxTime !== undefined && { timeMs: durationMs(maxTime) }),
  };
  const spec = checkout.spec.read();
  if (!spec || Object.keys(limits).length === 0) return limits;
  requireCountable(providersOf(spec), limits, spec.options.model ? {} : spec.tiers);
  const { options } = spec;
  checkout.spec.write({
    ...spec,
    options: {
      ...options,
      parallel: parallel ?? options.parallel,
      maxCost: maxCost ?? options.maxCost,
      maxTokens: maxTokens ?? options.maxTokens,
      maxTime: maxTime ?? options.maxTime,
    },
  });
  return limits;
}
