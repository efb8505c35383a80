// Lets a builder continue from one that a limit, a stop or a lost host interrupted.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { latestFindings, saidFinding, toolFinding } from '../../../domain/agent/findings.ts';
import type { AgentInput } from '../../../domain/attempt/attempt.ts';
import { withoutCredentials } from '../../../domain/config/endpoints.ts';
import type { RunEvent } from '../../../domain/reporting/events.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { addUsage, NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import { PROVIDERS } from '../providers/index.ts';
import { earlierTranscripts, followerOf, NO_SINK, TRANSCRIPT } from './files.ts';
import { type SessionRecord, sessionFile } from './session-file.ts';

/** A CLI names its session near the start of its output. */
const ID_WITHIN_BYTES = 64_000;

/** A session as its builder left it. `counted` and `findings` include that builder's own. */
export type InterruptedSession = SessionRecord & { transcript: string };

function idIn(transcript: string, { provider, id }: SessionRecord): string | null {
  const field = PROVIDERS[provider.name].sessions?.idField;
  if (!field) return id;
  const pattern = new RegExp(`"${field}":"(\\w[\\w-]{0,99})"`);
  return pattern.exec(readEnds(transcript, ID_WITHIN_BYTES).toString())?.[1] ?? id;
}

function readSession(transcript: string): InterruptedSession | undefined {
  const record = sessionFile(transcript).read();
  if (!record) return undefined;
  // The transcript is on a host that was lost.
  if (!existsSync(transcript))
    return { ...record, transcript, resumable: false, findings: record.sentFindings ?? record.findings };

  const events: RunEvent[] = [];
  const sink = { ...NO_SINK, cwd: record.cwd, append: (_: number, event: RunEvent) => events.push(event) };
  const follower = followerOf(transcript, record.provider, sink);
  follower.close(null);
  // Some CLIs print an error as if the agent had said it.
  const { outcome } = follower.result ?? {};
  const error = outcome && 'reason' in outcome ? outcome.reason : '';
  const findings = events.flatMap((event) => {
    if (event.event === 'tool') return toolFinding(event.name, event.path);
    return event.event === 'text' && !error.includes(event.text) ? saidFinding(event.text) : [];
  });
  return {
    ...record,
    transcript,
    id: idIn(transcript, record),
    resumable: record.resumable && (record.resumed || findings.length > 0),
    counted: addUsage(record.counted, follower.usage),
    findings: latestFindings([...record.findings, ...findings]),
  };
}

/** The latest session of this attempt: from before an outage or a reboot, or else from an earlier start. */
export function interruptedSession(
  { layout }: RunContext,
  { key, earlier }: Pick<AgentInput, 'key' | 'earlier'>,
): InterruptedSession | undefined {
  const folder = layout.attempt(key);
  const transcripts = earlier
    .filter(({ number }) => number === key.number)
    .map((start) => layout.attempt(start))
    .flatMap((other) => [...earlierTranscripts(other), TRANSCRIPT].map((name) => join(other, name)));
  const own = earlierTranscripts(folder).map((name) => join(folder, name));
  const latest = [...transcripts, ...own].findLast((path) => existsSync(sessionFile(path).path));
  return latest ? readSession(latest) : undefined;
}

/**
 * The record for a builder that is about to start. A session is resumed only in the worktree where it began,
 * because some CLIs would run their commands in that worktree still, and another task may be using it.
 */
export function nextSession(
  { slot }: SlotContext,
  { name, model, baseUrl, price }: ProviderSpec,
  before: InterruptedSession | undefined,
  mayResume = true,
): SessionRecord {
  const { sessions, api } = PROVIDERS[name];
  const resumed =
    mayResume &&
    !!before?.resumable &&
    (!!api || before.id !== null) &&
    before.cwd === slot.workDir &&
    before.provider.name === name &&
    before.provider.model === model;
  const newId = sessions?.idField === null ? randomUUID() : null;
  return {
    version: 1,
    provider: { name, model, baseUrl: baseUrl && withoutCredentials(baseUrl), price },
    cwd: slot.workDir,
    id: resumed ? before.id : newId,
    resumed,
    resumable: !!(sessions ?? api),
    counted: resumed ? before.counted : NO_USAGE,
    findings: before?.findings ?? [],
  };
}

/** Stores the record beside the builder's transcript, and says what the builder continues from. */
export function recordSession(
  { journal, layout }: RunContext,
  { key }: AgentInput,
  eventKey: string,
  session: SessionRecord,
): void {
  sessionFile(join(layout.attempt(key), TRANSCRIPT)).write(session);
  if (!session.resumed && session.findings.length === 0) return;
  const message = session.resumed
    ? `${key.taskId} continues in the session that was interrupted.`
    : `${key.taskId} continues in a new session, which is told what the interrupted agent had found.`;
  journal.append(`${eventKey}/session`, { event: 'notice', message });
}

export const findingsIn = (folder: string): string[] => readSession(join(folder, TRANSCRIPT))?.findings ?? [];

/** Copies a running builder's findings into its record, for a team's other hosts. Returns the files to send. */
export function saveFindings(folder: string): string[] {
  const transcript = join(folder, TRANSCRIPT);
  const file = sessionFile(transcript);
  const record = file.read();
  if (!record) return [];
  file.write({ ...record, sentFindings: findingsIn(folder) });
  return [file.path];
}
