import type { Budget } from '../domain/budget.ts';
import { providersOf, type RunOptions } from '../domain/run-spec.ts';
import { durationMs } from '../domain/settings.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { requireCountable } from './preflight/provider.ts';

export type BudgetOptions = Pick<RunOptions, 'maxCost' | 'maxTokens' | 'maxTime'>;

/** Notes new caps among the run's options, so that they hold when it is carried on, and returns them. */
export function changeBudget(
  checkout: Checkout,
  { maxCost, maxTokens, maxTime }: BudgetOptions,
): Partial<Budget> {
  const budget = {
    ...(maxCost !== undefined && { costUsd: maxCost }),
    ...(maxTokens !== undefined && { tokens: maxTokens }),
    ...(maxTime !== undefined && { timeMs: durationMs(maxTime) }),
  };
  const spec = checkout.spec.read();
  if (!spec || Object.keys(budget).length === 0) return budget;
  requireCountable(providersOf(spec), budget);
  const { options } = spec;
  checkout.spec.write({
    ...spec,
    options: {
      ...options,
      maxCost: maxCost ?? options.maxCost,
      maxTokens: maxTokens ?? options.maxTokens,
      maxTime: maxTime ?? options.maxTime,
    },
  });
  return budget;
}
