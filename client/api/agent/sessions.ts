import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { describeOutcome } from '../../../domain/agent/conversation/events.ts';
import { UserError } from '../../../domain/errors.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/run/spending/usage.ts';
import { oneLine } from '../../../domain/text.ts';
import { endWorker } from '../../../worker/supervisor/assignment.ts';
import { isLocked } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { CHECKPOINT_REFS, SESSION_TRAILER } from '../../../workspace/git/checkout/snapshots.ts';
import { Git } from '../../../workspace/git/git.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { ChangeLog } from '../../../workspace/store/changes/change-log.ts';
import { discardBaseline } from '../../../workspace/store/changes/commands.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { Transcript } from '../../../workspace/store/conversation/transcript.ts';
import type { Home } from '../../../workspace/store/home.ts';

/** Not named `sessions`, because ralph-coder shares RALPH_HOME and uses that folder. */
const FOLDER = 'conversations';
export const CHANGE_LOGS = 'changes';
const DAY_MS = 86_400_000;

const text = z.string();
const agentOptionsSchema = z
  .object({
    provider: text,
    model: text,
    verify: text,
    sandbox: text,
    maxTime: text,
    maxTurns: z.number(),
    maxCost: z.number(),
    maxTokens: z.number(),
    dryRun: z.boolean(),
    noConfirm: z.boolean(),
    autoCheckpoint: z.boolean(),
  })
  .partial();
export type SessionOptions = z.infer<typeof agentOptionsSchema>;

const recordSchema = z.object({
  version: z.literal(1),
  cwd: text,
  /** The root of the repository that contains `cwd`, or `cwd` itself outside a repository. */
  root: text,
  /** The date on which the session started, as YYYY-MM-DD. */
  day: text,
  options: agentOptionsSchema,
});
export type SessionRecord = z.infer<typeof recordSchema>;

const recordOf = (home: Home, id: string): JsonFile<SessionRecord> =>
  new JsonFile(home.path(FOLDER, id, 'session.json'), recordSchema);

/** A conversation of `ralph agent`, stored in RALPH_HOME. */
export class AgentSession {
  /** The session's folder, relative to RALPH_HOME. */
  readonly folder: string;
  readonly files: { transcript: string; log: string };
  /**
   * Each session has its own worker, which gets the API keys and PATH of the shell that started the session.
   */
  readonly checkout: Checkout;

  constructor(
    readonly home: Home,
    readonly id: string,
    readonly record: SessionRecord,
  ) {
    this.folder = join(FOLDER, id);
    this.files = {
      transcript: home.path(this.folder, 'messages.jsonl'),
      log: home.path('logs', `${record.day}_${id}.log`),
    };
    this.checkout = new Checkout(home, record.root, `session-${id}`);
  }

  save(): void {
    recordOf(this.home, this.id).write(this.record);
  }

  transcript(): Transcript {
    return new Transcript(this.files.transcript, this.files.log);
  }

  get changeLog(): ChangeLog {
    return new ChangeLog(this.home.path(CHANGE_LOGS, this.id), this.record.cwd, this.record.root);
  }

  /** When the transcript last changed, or 0 if the session has no messages. */
  get updatedAt(): number {
    return statSync(this.files.transcript, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }
}

/** Newest first. */
export function allSessions(home: Home): AgentSession[] {
  const sessions = namesIn(home.path(FOLDER)).flatMap((id) => {
    const record = recordOf(home, id).read();
    return record ? new AgentSession(home, id, record) : [];
  });
  return sessions.sort((a, b) => b.updatedAt - a.updatedAt);
}

export function latestSession(home: Home, cwd: string): AgentSession | undefined {
  return allSessions(home).find(({ record, updatedAt }) => record.cwd === cwd && updatedAt > 0);
}

/** Finds a session by its id or a prefix of its id. Without an id, finds the latest session in `cwd`. */
export function findSession(home: Home, cwd: string, id?: string): AgentSession {
  const [found, other] =
    id === undefined ? [latestSession(home, cwd)] : allSessions(home).filter((one) => one.id.startsWith(id));
  if (found && !other) return found;
  throw new UserError(
    id === undefined
      ? `There is no session in ${cwd}.`
      : `${other ? 'More than one' : 'No'} session has the id ${oneLine(id, 40)}.`,
    'See `ralph sessions list`, or start one with `ralph agent`.',
  );
}

export interface SessionSummary {
  id: string;
  workspace: string;
  updatedAt: string;
  state: string;
  request: string;
  turns: number;
  usage: Usage;
  log: string;
}

export function listSessions(home: Home): SessionSummary[] {
  return allSessions(home)
    .filter(({ updatedAt }) => updatedAt > 0)
    .map((session) => {
      const { entries, state } = session.transcript();
      const { end } = state.requestState;
      const unfinished = state.question
        ? 'Waits for an answer'
        : isServed(session.checkout)
          ? 'Running'
          : 'Interrupted';
      return {
        id: session.id,
        workspace: session.record.cwd,
        updatedAt: new Date(session.updatedAt).toISOString(),
        state: end ? describeOutcome(end.outcome) : unfinished,
        request: oneLine(entries.find((entry) => entry.type === 'request')?.text ?? ''),
        turns: entries.filter(({ type }) => type === 'reply').length,
        usage: entries
          .flatMap((entry) => (entry.type === 'reply' || entry.type === 'summary' ? entry.usage : []))
          .reduce(addUsage, NO_USAGE),
        log: session.files.log,
      };
    });
}

/**
 * Deletes the sessions that have been unused for `days` days, with their logs and automatic checkpoints. Keeps
 * named checkpoints, and skips sessions that are in use.
 */
export async function cleanSessions(home: Home, days: number): Promise<string[]> {
  const removed: string[] = [];
  for (const session of allSessions(home).filter(
    ({ updatedAt }) => Date.now() - updatedAt >= days * DAY_MS,
  )) {
    const { id, checkout, files, folder } = session;
    const running = isServed(checkout) && !session.transcript().state.requestState.end;
    if (running || (await isLocked(startLock(checkout)))) continue;
    await endWorker(checkout);
    await dropAutomaticCheckpoints(session);
    for (const path of [files.log, checkout.privatePath(), home.path(folder)])
      rmSync(path, { recursive: true, force: true });
    removed.push(id);
  }
  return removed;
}

async function dropAutomaticCheckpoints({ id, record, changeLog }: AgentSession): Promise<void> {
  discardBaseline(changeLog);
  changeLog.keepOnlyNamedCheckpoints();
  if (!statSync(join(record.root, '.git'), { throwIfNoEntry: false })) return;
  const git = new Git(record.root);
  const refs = await git.ask([
    'for-each-ref',
    `--format=%(refname) %(trailers:key=${SESSION_TRAILER},valueonly,separator=%x2C)`,
    CHECKPOINT_REFS,
  ]);
  const automatic = new RegExp(`^${CHECKPOINT_REFS}(?:${id}-\\d+|before-revert-[\\d-]+)$`);
  const own = (refs ?? '')
    .split('\n')
    .map((row) => row.split(' '))
    .filter(([ref = '', session]) => session === id && automatic.test(ref));
  await git.attempt(['update-ref', '--stdin'], { input: own.map(([ref]) => `delete ${ref}\n`).join('') });
}
