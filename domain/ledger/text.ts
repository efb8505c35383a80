// The wording of costs and attempts. The dashboard page and the extension bundle this module.
import { labelOf } from '../reporting/labels.ts';
import { describeCost, describeUsage, isUnknown, tokensOf } from '../run/spending/usage.ts';
import { formatDuration, grouped } from '../text.ts';
import { type Totals, totalsOf } from './entries.ts';
import type { AgentCall, LedgerEntry } from './schema.ts';

const CAUSES: Record<string, string> = {
  no_changes: 'no changes',
  unusable_files: 'files that git cannot commit',
  gate: 'a gate',
  check: 'a failed check',
  environment: 'a check that cannot run here',
  review_rejected: 'the reviewer',
  no_verdict: 'no verdict',
  unfinished: 'unfinished work',
  commit: 'a refused commit',
  hook_rewrites: 'a commit hook',
  task_changed: 'an edit of the task',
  branch_moved: 'a moved branch',
  conflict: 'a merge conflict',
  fails_with_others: 'a failure with newer commits',
  question: "the agent's question",
  blocked: 'a blocked agent',
  hosts_lost: 'lost hosts',
  error: "an error of ralph's",
};

export const ESTIMATE_NOTE =
  'An estimate is worked out from tokens and list prices, or the `price` setting. Your bill may differ.';

export const describeCause = (cause: string): string => CAUSES[cause] ?? cause;

export const shortCommit = (commit: string): string => commit.slice(0, 7);

const describeOutcome = ({ outcome }: LedgerEntry): string => labelOf(outcome ?? 'running');

function entryLabel(entry: LedgerEntry): string {
  const { kind, number } = entry;
  const which = entry.candidate ? `, candidate ${entry.candidate}` : entry.handedIn ? ' (by hand)' : '';
  if (entry.outcome === 'not_chosen') return `attempt ${number}${which}, not chosen`;
  if (kind === 'attempt') return `attempt ${number}${which}, ${describeOutcome(entry)}`;
  const labels = {
    diagnosis: 'diagnosis',
    regression: 'review of a broken check',
    call: 'pipeline call',
    sum: 'earlier work',
  };
  return labels[kind];
}

export const describeAgent = ({ provider, model }: Pick<AgentCall, 'provider' | 'model'>): string =>
  [provider, model].filter(Boolean).join(' ');

/** Such as "12,000 tokens, $0.25, 3m 2s". It leaves out what is unknown, and may be empty. */
export function describeTotals({ usage, durationMs }: Totals): string {
  return [!isUnknown(usage) && describeUsage(usage), durationMs > 0 && formatDuration(durationMs)]
    .filter(Boolean)
    .join(', ');
}

/** The cells of the columns Cost, Tokens and Time. A cell is empty if its figure is unknown. */
export function totalsCells({ usage, durationMs }: Totals): [string, string, string] {
  const tokens = tokensOf(usage);
  return [
    describeCost(usage) ?? '',
    tokens ? grouped(tokens) : '',
    durationMs ? formatDuration(durationMs) : '',
  ];
}

/** One line for an attempt or a diagnosis: how it ended, its commit and its totals. */
export function describeEntry(entry: LedgerEntry): string {
  const landedAs = entry.commit ? ` as ${shortCommit(entry.commit)}` : '';
  const batch = entry.sharedBy > 1 ? ` (its share of a batch of ${entry.sharedBy})` : '';
  const totals = describeTotals(totalsOf([entry]));
  return `${entryLabel(entry)}${landedAs}${totals && `: ${totals}`}${batch}`;
}

export function describeAgentCall(call: AgentCall): string {
  const [agent, totals] = [describeAgent(call), describeTotals(call)];
  return `${call.role}${agent && ` by ${agent}`}${totals && `: ${totals}`}`;
}
