import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { AttemptKey } from '../../domain/attempt/attempt.ts';
import { identityOf, idIn, latestCommit, runOf } from '../../domain/ledger/entries.ts';
import type { AgentCall, LedgerEntry } from '../../domain/ledger/schema.ts';
import type { Snapshot, TaskSummary } from '../../domain/run/snapshot.ts';
import { isUnknown, NO_USAGE } from '../../domain/run/spending/usage.ts';
import type { RunState } from '../../domain/run/state.ts';
import { JsonFile } from '../../workspace/files.ts';
import type { LandedCommit } from '../../workspace/git/commits/landings.ts';
import { namesIn } from '../../workspace/paths.ts';
import type { RunFiles } from '../../workspace/store/run-files/layout.ts';
import { type AgentUsage, agentUsageIn, TRANSCRIPT } from '../agents/transcripts/files.ts';
import { entriesOf, kindOf, type TaskEntry } from './ledger-entries.ts';
import {
  type CallRecord,
  type EndRecord,
  fileNameOf,
  type LedgerRecord,
  ledgerRecordSchema,
} from './ledger-records.ts';

type Progress = Pick<RunState, 'sequence' | 'active' | 'stopReason'>;
type SnapshotLedger = Pick<Snapshot, 'tasks' | 'otherEntries'>;

/**
 * Records a run's agent calls and attempts in its folder, and adds them to the entries of the plan's earlier
 * runs for each snapshot. None of this passes through a workflow.
 */
export class Ledger {
  /** Called with each file that a team's other hosts need. */
  onWrite: (path: string) => void = () => {};

  /** The records that can no longer change, by file name. */
  private readonly finalRecords = new Map<string, LedgerRecord>();
  private readonly inherited: { owner: string | null; entry: LedgerEntry }[] = [];
  /** The task that each of this run's entries was first given to, by the entry's name and the task's id. */
  private readonly owners = new Map<string, string>();
  /** The commit of each landed attempt, as it is after any rebase. */
  private readonly commits = new Map<string, string>();

  constructor(
    private readonly layout: RunFiles,
    private readonly runId: string,
    snapshot: SnapshotLedger | null,
  ) {
    const known = [
      ...(snapshot?.otherEntries ?? []).map(({ formerTask, ...entry }) => ({
        owner: formerTask ?? null,
        entry,
      })),
      ...(snapshot?.tasks ?? []).flatMap((task) =>
        task.ledger.map((entry) => ({ owner: identityOf(task), entry })),
      ),
    ];
    for (const { owner, entry } of known) {
      if (entry.commit) this.commits.set(entry.name, entry.commit);
      if (runOf(entry) !== runId) this.inherited.push({ owner, entry });
      else if (owner) this.owners.set(`${entry.name} ${idIn(owner)}`, owner);
    }
  }

  /** Does nothing for an agent that is adopted or restarted, so that its time counts from its first start. */
  beginCall(
    agentFolder: string,
    { sequence, taskId, number }: AttemptKey,
    agent: Pick<AgentCall, 'role' | 'provider' | 'model'>,
  ): void {
    if (this.callIn(agentFolder)) return;
    const folder = relative(this.layout.run, agentFolder);
    const call = { ...agent, usage: NO_USAGE, durationMs: 0 };
    const startedAt = Date.now();
    this.share({ version: 1, type: 'call', sequence, taskId, number, folder, startedAt, ended: false, call });
  }

  endCall(
    agentFolder: string,
    { usage, model = null }: Pick<AgentUsage, 'usage'> & Partial<AgentUsage>,
  ): void {
    const record = this.callIn(agentFolder);
    if (record && !record.ended)
      this.share({ ...withUsage(record, { usage, model }, Date.now()), ended: true });
  }

  /** Records what a running agent has used so far, so that this is known even if its host is lost. */
  updateCall(agentFolder: string): void {
    const record = this.callIn(agentFolder);
    if (record && !record.ended) this.share(withUsage(record, agentUsageIn(agentFolder), Date.now()));
  }

  endAttempt(
    key: AttemptKey,
    end: Pick<EndRecord, 'durationMs' | 'commit' | 'handedIn' | 'candidate' | 'tasks'>,
  ): void {
    const { sequence, taskId, number } = key;
    const folder = relative(this.layout.run, this.layout.attempt(key));
    this.share({ version: 1, type: 'end', sequence, taskId, number, folder, ...end });
  }

  /** Takes each landed attempt's commit from the branch, where a rebase may have replaced it. Newest first. */
  followLandings(landings: readonly LandedCommit[]): void {
    for (const { evidence, commit } of landings.toReversed())
      if (evidence) this.commits.set(evidence.name, commit);
  }

  /**
   * Gives each task its entries and its commit. A call that was interrupted is ended here, at `now` or at its last
   * output, with the usage that its transcript shows.
   */
  apply(tasks: readonly TaskSummary[], progress: Progress, now: number): SnapshotLedger {
    const isActive = (sequence: number): boolean =>
      sequence > progress.sequence || progress.active.some(({ key }) => key.sequence === sequence);
    // A pipeline's calls are not among the active agents, but only a stop interrupts them.
    const isOver = (record: CallRecord): boolean =>
      kindOf(record) === 'call' ? progress.stopReason !== null : !isActive(record.sequence);
    const records = this.readRecords().map((record) =>
      record.type === 'call' && !record.ended && isOver(record) ? this.endInterrupted(record, now) : record,
    );
    const identities = new Map(tasks.map((task) => [task.id, identityOf(task)]));
    const own = entriesOf(this.runId, records, isActive).map((one) => ({
      owner: this.ownerOf(one, identities),
      entry: one.entry,
    }));

    const ledgers = new Map<string | null, LedgerEntry[]>([...identities.values()].map((one) => [one, []]));
    const otherEntries: LedgerEntry[] = [];
    for (const { owner, entry } of [...this.inherited, ...own]) {
      const commit = entry.outcome === 'landed' ? (this.commits.get(entry.name) ?? entry.commit) : null;
      const ledger = ledgers.get(owner);
      if (ledger) ledger.push({ ...entry, commit });
      else otherEntries.push({ ...entry, commit, ...(owner && { formerTask: owner }) });
    }
    return {
      otherEntries,
      tasks: tasks.map((task) => {
        const ledger = ledgers.get(identityOf(task)) ?? [];
        // A task that was reopened, and then marked done by hand, has no proof and no commit.
        const landed = task.status === 'done' && task.proof !== null;
        return { ...task, ledger, commit: landed ? (latestCommit(ledger) ?? task.commit) : null };
      }),
    };
  }

  private ownerOf({ taskId, entry }: TaskEntry, identities: ReadonlyMap<string, string>): string | null {
    if (taskId === null) return null;
    const key = `${entry.name} ${taskId}`;
    const owner = this.owners.get(key) ?? identities.get(taskId);
    if (owner !== undefined) this.owners.set(key, owner);
    return owner ?? null;
  }

  /** The result is not sent to a team's other hosts, where it could replace the record of the agent's own host. */
  private endInterrupted(record: CallRecord, now: number): CallRecord {
    const folder = join(this.layout.run, record.folder);
    const lastOutput = statSync(join(folder, TRANSCRIPT), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const endedAt = Math.max(now, Math.round(lastOutput));
    const ended = { ...withUsage(record, agentUsageIn(folder), endedAt), ended: true };
    this.file(fileNameOf(ended)).write(ended);
    return ended;
  }

  private readRecords(): LedgerRecord[] {
    return namesIn(this.layout.ledger).flatMap((name) => {
      const record = this.finalRecords.get(name) ?? (name.endsWith('.json') ? this.file(name).read() : null);
      if (record && (record.type === 'end' || record.ended)) this.finalRecords.set(name, record);
      return record ?? [];
    });
  }

  private callIn(agentFolder: string): CallRecord | undefined {
    const record = this.file(
      fileNameOf({ type: 'call', folder: relative(this.layout.run, agentFolder) }),
    ).read();
    return record?.type === 'call' ? record : undefined;
  }

  private file(name: string): JsonFile<LedgerRecord> {
    return new JsonFile(join(this.layout.ledger, name), ledgerRecordSchema);
  }

  private share(record: LedgerRecord): void {
    const file = this.file(fileNameOf(record));
    file.write(record);
    this.onWrite(file.path);
  }
}

/** Keeps the recorded usage if `usage` is unknown, because a lost host's transcript is not here. */
function withUsage(record: CallRecord, { usage, model }: AgentUsage, now: number): CallRecord {
  const { call, startedAt } = record;
  return {
    ...record,
    call: {
      ...call,
      model: model ?? call.model,
      usage: isUnknown(usage) ? call.usage : usage,
      durationMs: Math.max(now - startedAt, call.durationMs),
    },
  };
}
