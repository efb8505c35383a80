import { describeBudget } from '../../../api/format/index.ts';
import type { Status } from '../../../api/types.ts';
import type { FormField } from '../components/form.tsx';

export const BUDGET_FIELDS = {
  costUsd: { name: 'maxCost', label: 'Budget in dollars', kind: 'amount', placeholder: 'Default' },
  tokens: { name: 'maxTokens', label: 'Budget in tokens', kind: 'count', placeholder: 'Default' },
  timeMs: { name: 'maxTime', label: 'Budget in time', kind: 'duration', placeholder: 'Such as 8h' },
} satisfies Record<keyof Status['budget'], FormField>;

const NO_BUDGET = { costUsd: null, tokens: null, timeMs: null };

/** A field for each limit that the run has. */
export function newBudgetFields(budget: Status['budget']): FormField[] {
  return (['costUsd', 'tokens', 'timeMs'] as const).flatMap((key) =>
    describeBudget({ ...NO_BUDGET, [key]: budget[key] }).map((limit) => ({
      ...BUDGET_FIELDS[key],
      placeholder: `The new total, instead of ${limit}`,
    })),
  );
}
