// Checkpoints of `ralph agent`. A session's change log outlives the session if it has a named checkpoint.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { changedPaths, type SessionCheckpoint } from '../../../domain/agent/conversation/changes.ts';
import { liveEntries } from '../../../domain/agent/conversation/entries.ts';
import { UserError } from '../../../domain/errors.ts';
import { isServed } from '../../../worker/supervisor/records.ts';
import {
  CHECKPOINT_REFS,
  leftOutOf,
  restoreFiles,
  SESSION_TRAILER,
  type SessionPosition,
} from '../../../workspace/git/checkout/snapshots.ts';
import { trailerFormat } from '../../../workspace/git/commits/landings.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { ChangeLog, locationFile } from '../../../workspace/store/changes/change-log.ts';
import { recordCommandChanges } from '../../../workspace/store/changes/commands.ts';
import { restoreSecretFiles, saveSecretFiles } from '../../../workspace/store/changes/secret-files.ts';
import { type UndoResult, undoChanges } from '../../../workspace/store/changes/undo.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import type { Home } from '../../../workspace/store/home.ts';
import { type AgentSession, allSessions, CHANGE_LOGS } from './sessions.ts';

/** The current time, in a form that is valid in the name of a ref. */
export const timeName = (): string => new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

export const positionOf = (session: AgentSession): SessionPosition => ({
  session: session.id,
  entries: session.transcript().entries.length,
});

/**
 * The position in a session that a commit records, or undefined if the commit is not a snapshot of a session's
 * files.
 */
export async function positionAt(git: Git, commit: string): Promise<SessionPosition | undefined> {
  const trailer = await git.run([
    'log',
    '-1',
    '--no-show-signature',
    `--format=${trailerFormat(SESSION_TRAILER)}`,
    commit,
  ]);
  const [, session, entries] = /^(\w+) (\d+)$/.exec(trailer) ?? [];
  return session ? { session, entries: Number(entries) } : undefined;
}

export interface LoggedCheckpoint extends SessionCheckpoint {
  session: string;
  log: ChangeLog;
}

/**
 * The checkpoints in one session's change log. If the session's repository has been moved, `movedTo` is its
 * new place.
 */
export function checkpointsOfSession(home: Home, session: string, movedTo?: string): LoggedCheckpoint[] {
  const dir = home.path(CHANGE_LOGS, session);
  const location = locationFile(dir).read();
  if (!location) return [];
  const root = movedTo && !existsSync(location.root) ? movedTo : location.root;
  const log = new ChangeLog(dir, join(root, relative(location.root, location.folder)), root);
  return log.checkpoints().map((checkpoint) => ({ ...checkpoint, session, log }));
}

/** The checkpoints of the sessions that worked in a repository, or in a folder that is not in a repository. */
export function checkpointsOfSessionsIn(home: Home, root: string): LoggedCheckpoint[] {
  return namesIn(home.path(CHANGE_LOGS)).flatMap((session) => {
    const folder = locationFile(home.path(CHANGE_LOGS, session)).read()?.folder;
    const isHere = folder && (folder === root || repositoryRoot(folder) === root);
    return isHere ? checkpointsOfSession(home, session) : [];
  });
}

/** The result of reverting to a session's checkpoint. The restored files are not committed. */
export interface SessionRevertResult extends UndoResult {
  checkpoint: string;
  session: string;
  /** The folder that the paths are relative to. */
  folder: string;
  /** The name of a new checkpoint with the state before the revert. */
  saved: string;
  /** Whether the conversation was rewound too. */
  conversation: boolean;
}

export interface SessionRevertOptions {
  filesOnly?: boolean;
  /** Also restore the files that have been changed outside the session. */
  force?: boolean;
}

/** Returns undefined if the session has been deleted. Throws if it is working on a request. */
function idleSession(home: Home, id: string): AgentSession | undefined {
  const session = allSessions(home).find((one) => one.id === id);
  const transcript = session?.transcript();
  if (
    session &&
    transcript?.entries.length &&
    !transcript.state.requestState.end &&
    isServed(session.checkout)
  )
    throw new UserError(
      `The session ${id} is running.`,
      `Wait for it, or interrupt it in \`ralph agent --resume ${id}\`.`,
    );
  return session;
}

function rewind(session: AgentSession | undefined, to: number, name: string): boolean {
  const transcript = session?.transcript();
  if (!transcript) return false;
  transcript.add({ type: 'rewind', to, name });
  const { end, usage } = transcript.state.requestState;
  if (!end) transcript.add({ type: 'end', outcome: { kind: 'stopped' }, answer: '', usage });
  return true;
}

/** Undoes what a session has changed since a checkpoint, and touches no other file. */
export async function revertSession(
  home: Home,
  { session: id, log, name, entries }: LoggedCheckpoint,
  { filesOnly = false, force = false }: SessionRevertOptions,
): Promise<SessionRevertResult> {
  const session = idleSession(home, id);
  if (!existsSync(log.folder))
    throw new UserError(`The folder ${log.folder} no longer exists.`, 'Move it back, then revert.');
  // A crash may have interrupted a command before its changes were recorded.
  await recordCommandChanges(log);
  const saved = `before-revert-${timeName()}`;
  log.addCheckpoint({
    kind: 'auto',
    name: saved,
    subject: `Before the revert to ${name}`,
    entries: session ? positionOf(session).entries : entries,
  });
  const result = undoChanges(log, name, force);
  const conversation = !filesOnly && rewind(session, entries, name);
  return { checkpoint: name, session: id, folder: log.folder, saved, conversation, ...result };
}

/** Restores every file of a snapshot in git, including the files that the session did not change. */
export async function revertToSnapshot(
  home: Home,
  git: Git,
  target: SessionPosition & { name: string; commit: string },
  { filesOnly = false }: SessionRevertOptions,
  logged?: LoggedCheckpoint,
): Promise<SessionRevertResult> {
  const session = idleSession(home, target.session);
  const saved = `before-revert-${timeName()}`;
  const log =
    logged?.log ??
    session?.changeLog ??
    new ChangeLog(home.path(CHANGE_LOGS, target.session), git.cwd, git.cwd);
  const now = session ? positionOf(session) : target;
  const files = await restoreFiles(git, target.commit, now, async (commit) => {
    const secretFiles = saveSecretFiles(log, await leftOutOf(git, commit));
    const subject = `Before the revert to ${target.name}`;
    if (secretFiles.length > 0)
      log.addCheckpoint({
        kind: 'auto',
        name: saved,
        subject,
        entries: now.entries,
        secretFiles,
        allFiles: true,
      });
    await git.run(['update-ref', CHECKPOINT_REFS + saved, commit]);
  });
  const secret = restoreSecretFiles(log, await leftOutOf(git, target.commit), logged?.secretFiles ?? []);
  const conversation = !filesOnly && rewind(session, target.entries, target.name);
  return {
    checkpoint: target.name,
    session: target.session,
    folder: git.cwd,
    saved,
    conversation,
    restored: [...files.restored, ...secret.restored],
    removed: files.removed,
    unrestored: secret.unrestored,
  };
}

/** Undoes the latest request of a session that changed a file and has not been undone. A commit changes no file. */
export async function undoLastRequest(session: AgentSession): Promise<SessionRevertResult> {
  const entries = liveEntries(session.transcript().entries);
  const live = new Set(entries.map(([, at]) => at));
  const checkpoint = checkpointsOfSession(session.home, session.id).findLast(
    ({ kind, entries, log, name }) =>
      kind === 'request' &&
      live.has(entries) &&
      changedPaths(log.changesSince(name)).some((path) => path !== '.git'),
  );
  if (!checkpoint)
    throw new UserError(
      'This session has no request to undo.',
      'Only git can undo a commit. For earlier states of the files, see `ralph checkpoint list`.',
    );
  const result = await revertSession(session.home, checkpoint, {});
  // The rewind must not bring back a conversation that the user has cleared since.
  if (!entries.some(([{ type }, at]) => type === 'clear' && at > checkpoint.entries)) return result;
  session.transcript().add({ type: 'clear' });
  return { ...result, conversation: false };
}
