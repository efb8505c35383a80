// The ledger is the record of what each attempt and each other agent has cost, over all runs of a plan.
import * as z from 'zod';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

/** One call of an agent, or the sum of several that have the same role, provider and model. */
export const agentCallSchema = z.object({
  /** `unknown` for a run of release 0.1.0, which kept only its total. */
  role: text,
  provider: text.nullable(),
  model: text.nullable(),
  usage: usageSchema,
  durationMs: count,
});
export type AgentCall = z.infer<typeof agentCallSchema>;

export const ledgerEntrySchema = z.object({
  /** The entry's folder under `.ralph/history`, which starts with the run's id. Empty for a sum. */
  name: text,
  /** `call` is a pipeline's call of a planner or a reviewer. `sum` stands for several older entries. */
  kind: z.enum(['attempt', 'diagnosis', 'regression', 'call', 'sum']),
  /** Which attempt at the task this is. Null for the other kinds. */
  number: count.nullable(),
  /** Which of the attempt's candidates this is, if it has several. */
  candidate: count.optional(),
  /** How an attempt ended, as in the event `iteration_done`. Null while it runs, and for the other kinds. */
  outcome: text.nullable(),
  /** Why an attempt did not land: the failure's code, and a clause that describes it. */
  cause: text.nullable(),
  reason: text.nullable(),
  commit: text.nullable(),
  /** From start to end, including checks and waiting in the merge queue. */
  durationMs: count,
  /** The number of tasks that this attempt was for. The figures here are one task's equal share. */
  sharedBy: count,
  calls: z.array(agentCallSchema),
  /** The attempt verified work that was made outside the run, so no builder of the run gets the credit. */
  handedIn: flag.optional(),
  /**
   * The id and title of the entry's task, if the plan no longer has that task. The task gets the entry back
   * if it is added again.
   */
  formerTask: text.optional(),
});
export type LedgerEntry = z.infer<typeof ledgerEntrySchema>;
