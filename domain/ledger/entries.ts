import { addUsage, isUnknown, NO_USAGE, tokensOf, type Usage } from '../run/spending/usage.ts';
import type { AgentCall, LedgerEntry } from './schema.ts';

/** A task keeps this many entries from earlier runs. The older ones are replaced by their sum. */
const ENTRIES_KEPT = 30;

export interface Totals {
  usage: Usage;
  durationMs: number;
}

/** Totals in the form that `--json` gives. A figure is null if it is unknown. */
export interface Figures {
  costUsd: number | null;
  /** Whether some of `costUsd` is ralph's estimate from tokens. */
  estimated: boolean;
  tokens: number | null;
  durationMs: number | null;
}

export interface LedgerTask {
  id: string;
  title: string;
  ledger: readonly LedgerEntry[];
}

export function newEntry(fields: Pick<LedgerEntry, 'kind'> & Partial<LedgerEntry>): LedgerEntry {
  return {
    name: '',
    number: null,
    outcome: null,
    cause: null,
    reason: null,
    commit: null,
    durationMs: 0,
    sharedBy: 1,
    calls: [],
    ...fields,
  };
}

export const sumOf = (amounts: readonly number[]): number => amounts.reduce((sum, one) => sum + one, 0);

export function totalsOfCalls(calls: readonly AgentCall[]): Totals {
  return {
    usage: calls.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    durationMs: sumOf(calls.map(({ durationMs }) => durationMs)),
  };
}

export function totalsOf(entries: readonly LedgerEntry[]): Totals {
  return {
    usage: totalsOfCalls(entries.flatMap(({ calls }) => calls)).usage,
    durationMs: sumOf(entries.map(({ durationMs }) => durationMs)),
  };
}

export function figuresOf({ usage, durationMs }: Totals): Figures {
  return {
    // Rounding removes the noise of floating-point sums.
    costUsd: usage.costUsd === null ? null : Number(usage.costUsd.toFixed(9)),
    estimated: !!usage.estimated,
    tokens: tokensOf(usage) || null,
    durationMs: durationMs || null,
  };
}

/** One sum for each role, provider and model, in order of first use. */
export function byRole(calls: readonly AgentCall[]): AgentCall[] {
  const sums = new Map<string, AgentCall>();
  for (const call of calls) {
    const key = `${call.role} ${call.provider} ${call.model}`;
    const before = sums.get(key);
    sums.set(key, before ? { ...call, ...totalsOfCalls([before, call]) } : call);
  }
  return [...sums.values()];
}

/** Replaces entries with one that has the same totals for each role. */
function summed(entries: readonly LedgerEntry[]): LedgerEntry[] {
  if (entries.length === 0) return [];
  const calls = byRole(entries.flatMap((entry) => entry.calls));
  return [newEntry({ kind: 'sum', calls, durationMs: totalsOf(entries).durationMs })];
}

/** The total of a run that has no ledger. */
export function entriesForTotal(usage: Usage): LedgerEntry[] {
  const call = { role: 'unknown', provider: null, model: null, usage, durationMs: 0 };
  return isUnknown(usage) ? [] : [newEntry({ kind: 'sum', calls: [call] })];
}

/** The share of the `index`th of `among` tasks. The shares add up to the whole. */
export function shareOf(entry: LedgerEntry, index: number, among: number): LedgerEntry {
  const part = (amount: number): number => Math.floor(amount / among) + (index < amount % among ? 1 : 0);
  const calls = entry.calls.map(({ usage, durationMs, ...call }) => ({
    ...call,
    durationMs: part(durationMs),
    usage: {
      ...usage,
      inputTokens: part(usage.inputTokens),
      outputTokens: part(usage.outputTokens),
      costUsd: usage.costUsd && usage.costUsd / among,
      ...(usage.unpricedTokens && { unpricedTokens: part(usage.unpricedTokens) }),
    },
  }));
  return { ...entry, calls, durationMs: part(entry.durationMs), sharedBy: among };
}

export const runOf = ({ name }: LedgerEntry): string => name.split('/')[0] ?? '';

export const latestCommit = (entries: readonly LedgerEntry[]): string | null =>
  entries.findLast(({ outcome }) => outcome === 'landed')?.commit ?? null;

/** The names of the ledger entries of the candidates that were not chosen. */
export function namesNotChosen(tasks: readonly Pick<LedgerTask, 'ledger'>[]): Set<string> {
  const entries = tasks.flatMap(({ ledger }) => ledger);
  return new Set(entries.filter(({ outcome }) => outcome === 'not_chosen').map(({ name }) => name));
}

/** Bounds a task's entries at the start of a run. */
export function withOldEntriesSummed<Task extends LedgerTask>(task: Task): Task {
  const { ledger } = task;
  if (ledger.length <= ENTRIES_KEPT + 1) return task;
  return { ...task, ledger: [...summed(ledger.slice(0, -ENTRIES_KEPT)), ...ledger.slice(-ENTRIES_KEPT)] };
}

/** A task is the same only while it keeps its title, because a rewritten plan may give its id to a new task. */
export const identityOf = ({ id, title }: Pick<LedgerTask, 'id' | 'title'>): string => `${id}\n${title}`;

export const idIn = (identity: string): string => identity.split('\n')[0] ?? '';

/**
 * The ledger entries that belong to none of `tasks`: those that already had no task, and those of removed or
 * replaced tasks. Empty if none of the tasks that were worked on is left, because that is a new plan.
 */
export function otherEntriesFor(
  tasks: readonly LedgerTask[],
  before: { tasks: readonly LedgerTask[]; otherEntries: readonly LedgerEntry[] },
): LedgerEntry[] {
  const current = new Set(tasks.map(identityOf));
  const workedOn = before.tasks.filter(({ ledger }) => ledger.length > 0);
  // Release 0.1.0 did not record which tasks were worked on.
  const earlier = workedOn.length > 0 ? workedOn : before.tasks;
  const dropped = earlier.filter((task) => !current.has(identityOf(task)));
  if (earlier.length > 0 && dropped.length === earlier.length) return [];
  return [
    ...before.otherEntries,
    ...dropped.flatMap((task) => task.ledger.map((entry) => ({ ...entry, formerTask: identityOf(task) }))),
  ];
}

/**
 * The entries without a task that a new run starts with. Those of the last run are summed into one, so that
 * the ledger stays small. The entries of a task that has only just disappeared are kept, because the run's
 * branch may still have that task.
 */
export function inheritedEntries(
  tasks: readonly LedgerTask[],
  last: { tasks: readonly LedgerTask[]; otherEntries: readonly LedgerEntry[] },
): LedgerEntry[] {
  return otherEntriesFor(tasks, { ...last, otherEntries: summed(last.otherEntries) });
}
