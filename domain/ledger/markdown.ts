// The tables of costs in the summary, the report and the pull request.
import { isUnknown } from '../run/spending/usage.ts';
import { formatDuration } from '../text.ts';
import { byRole, totalsOf } from './entries.ts';
import type { LedgerEntry } from './schema.ts';
import { describeAgent, describeTotals, ESTIMATE_NOTE, totalsCells } from './text.ts';

const MOST_ROLE_ROWS = 24;
const FIGURES = ['Cost', 'Tokens', 'Time', 'Attempts'];

/** The lines of a table, without the columns that are empty in every row. The cells must be escaped already. */
export function tableLines(headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const shown = headings.map((_, column) => rows.some((row) => row[column]));
  const line = (cells: readonly string[]): string => `| ${cells.filter((_, at) => shown[at]).join(' | ')} |`;
  const rule = headings.map((heading) => (FIGURES.includes(heading) ? '--:' : '---'));
  return rows.length > 0 ? [headings, rule, ...rows].map(line) : [];
}

/** What a plan has cost in all, and by role. `escaped` makes a model's name safe to show. */
export function costMarkdown(
  ofTasks: readonly LedgerEntry[],
  other: readonly LedgerEntry[],
  escaped: (text: string) => string,
): string {
  const entries = [...other, ...ofTasks];
  const { usage, durationMs } = totalsOf(entries);
  const rows = byRole(entries.flatMap(({ calls }) => calls))
    .slice(0, MOST_ROLE_ROWS)
    .map((call) => [escaped(call.role), escaped(describeAgent(call)), ...totalsCells(call)]);
  const spent = isUnknown(usage) ? 'tokens and cost unknown' : describeTotals({ usage, durationMs: 0 });
  const time = durationMs > 0 ? `, and ${formatDuration(durationMs)} of work, including checks` : '';
  const apart = describeTotals(totalsOf(other));
  return [
    `All runs of the plan: ${spent}${time}.${apart && ` The part that counts for none of its tasks, such as planning: ${apart}.`}`,
    tableLines(['Role', 'Agent', 'Cost', 'Tokens', 'Time'], rows).join('\n'),
    usage.estimated && ESTIMATE_NOTE,
  ]
    .filter(Boolean)
    .join('\n\n');
}
