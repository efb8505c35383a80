import { byRole, newEntry, shareOf, totalsOfCalls } from '../../domain/ledger/entries.ts';
import type { LedgerEntry } from '../../domain/ledger/schema.ts';
import type { CallRecord, EndRecord, LedgerRecord } from './ledger-records.ts';

/** `taskId` is null for a pipeline's call. */
export interface TaskEntry {
  taskId: string | null;
  entry: LedgerEntry;
}

/** An attempt's reviewers have folders inside the attempt's. */
const topFolderOf = ({ folder }: Pick<LedgerRecord, 'folder'>): string => folder.split('/')[0] ?? '';

export function kindOf(record: Pick<LedgerRecord, 'folder'>): LedgerEntry['kind'] {
  const name = topFolderOf(record);
  return (
    (['diagnosis', 'regression', 'call'] as const).find((kind) => name.endsWith(`-${kind}`)) ?? 'attempt'
  );
}

/** Makes a run's ledger entries from its records. `isActive` says whether an attempt is still under way. */
export function entriesOf(
  runId: string,
  records: readonly LedgerRecord[],
  isActive: (sequence: number) => boolean,
): TaskEntry[] {
  const groups = new Map<string, { first: LedgerRecord; calls: CallRecord[]; end?: EndRecord }>();
  for (const record of records.toSorted((a, b) => a.sequence - b.sequence)) {
    const group = groups.get(topFolderOf(record)) ?? { first: record, calls: [] };
    groups.set(topFolderOf(record), group);
    if (record.type === 'end') group.end = record;
    else if (record.ended) group.calls.push(record);
  }
  return [...groups].flatMap(([folder, { first, calls: ended, end }]): TaskEntry[] => {
    if (!end && ended.length === 0) return [];
    const kind = kindOf(first);
    const calls = byRole(ended.sort((a, b) => a.startedAt - b.startedAt).map(({ call }) => call));
    const entry = newEntry({
      name: `${runId}/${folder}`,
      kind,
      calls,
      ...(end?.handedIn && { handedIn: true }),
      ...(end?.candidate && { candidate: end.candidate }),
      durationMs: end?.durationMs ?? totalsOfCalls(calls).durationMs,
      // An attempt has no end if its workflow was lost.
      ...(kind === 'attempt' && {
        number: first.number,
        outcome: isActive(first.sequence) ? null : 'stopped',
      }),
    });
    if (!end) return [{ taskId: kind === 'call' ? null : first.taskId, entry }];
    return end.tasks.map(({ taskId, ...result }, index) => ({
      taskId,
      entry: {
        ...shareOf(entry, index, end.tasks.length),
        ...result,
        // A task is batched only for its first attempt.
        number: taskId === end.taskId ? end.number : 1,
        commit: result.outcome === 'landed' ? end.commit : null,
      },
    }));
  });
}
