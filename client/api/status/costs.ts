// What views need to show the ledger. The dashboard page bundles this module, so it must not use Node.
import { byRole, type Totals, totalsOf } from '../../../domain/ledger/entries.ts';
import type { AgentCall } from '../../../domain/ledger/schema.ts';
import type { TaskView } from '../../../domain/reporting/status.ts';

export {
  describeAgent,
  describeAgentCall,
  describeCause,
  describeEntry,
  describeTotals,
  ESTIMATE_NOTE,
  shortCommit,
  totalsCells,
} from '../../../domain/ledger/text.ts';
export { describeCost } from '../../../domain/run/spending/usage.ts';

/** What a task has used in every run of the plan, in all and by role. */
export function costsOf({ ledger }: Pick<TaskView, 'ledger'>): Totals & { roles: AgentCall[] } {
  return { ...totalsOf(ledger), roles: byRole(ledger.flatMap(({ calls }) => calls)) };
}
