// The checkpoints that a session saves by itself.
import {
  changedPaths,
  changesByPath,
  hasNoCopy,
  type PathChange,
} from '../../../domain/agent/conversation/changes.ts';
import type { RequestUndo, TranscriptEntry } from '../../../domain/agent/conversation/entries.ts';
import type { ConversationSpec } from '../../../domain/agent/conversation/spec.ts';
import { targetOf } from '../../../domain/agent/conversation/tools.ts';
import { oneLine } from '../../../domain/text.ts';
import { CHECKPOINT_REFS, leftOutOf, snapshotFiles } from '../../../workspace/git/checkout/snapshots.ts';
import { Git } from '../../../workspace/git/git.ts';
import { ChangeLog } from '../../../workspace/store/changes/change-log.ts';
import { copiedSecrets } from '../../../workspace/store/changes/copied-secrets.ts';
import { saveSecretFiles } from '../../../workspace/store/changes/secret-files.ts';
import type { Conversation } from './conversation.ts';
import { diffsOfChanges, statOfDiff } from './diffs.ts';
import type { ToolContext } from './tools/tool.ts';

const MAX_LISTED_FILES = 100;

export function changeLogOf({ changeLog, root }: ConversationSpec): ChangeLog | undefined {
  return changeLog && new ChangeLog(changeLog.dir, root, changeLog.repository ?? root);
}

/** The checkpoint before the latest request. A request without text continues the one before it. */
function requestCheckpoint(session: string, entries: readonly TranscriptEntry[]) {
  const requests = entries.flatMap((entry, at) =>
    entry.type === 'request' && entry.text ? { at, text: entry.text } : [],
  );
  const { at = 0, text = '' } = requests.at(-1) ?? {};
  return { name: `${session}-r${requests.length}`, entries: at, subject: oneLine(`Before "${text}"`, 72) };
}

/** Returns the session's change log, after making sure that it has a checkpoint for the current request. */
export function openRequestLog({ spec, transcript }: Conversation): ChangeLog | undefined {
  const log = changeLogOf(spec);
  log?.addCheckpoint({ kind: 'request', ...requestCheckpoint(spec.id, transcript.entries) });
  return log;
}

export function changesOfRequest(
  log: ChangeLog,
  session: string,
  entries: readonly TranscriptEntry[],
): PathChange[] {
  return log.changesSince(requestCheckpoint(session, entries).name);
}

/** How to undo the latest request, or undefined if it has changed no file. */
export function undoOfRequest(
  log: ChangeLog,
  session: string,
  entries: readonly TranscriptEntry[],
): RequestUndo | undefined {
  const { name } = requestCheckpoint(session, entries);
  const changes = log.changesSince(name);
  const files = changedPaths(changes);
  if (files.length === 0) return undefined;
  const byPath = changesByPath(changes);
  const unsaved = files.filter((path) => hasNoCopy(byPath.get(path) ?? []));
  const copied = copiedSecrets(log, changes);
  return {
    checkpoint: name,
    files: files.slice(0, MAX_LISTED_FILES),
    count: files.length,
    stats: diffsOfChanges(log, changes, MAX_LISTED_FILES).map(statOfDiff),
    ...(unsaved.length > 0 && {
      unsaved: { paths: unsaved.slice(0, MAX_LISTED_FILES), count: unsaved.length },
    }),
    ...(copied.length > 0 && { copiedSecrets: copied.slice(0, MAX_LISTED_FILES) }),
  };
}

/** With --auto-checkpoint, saves a checkpoint once per turn, before the first call that may change a file. */
export async function saveAutoCheckpoint({ conversation, spec, at, call }: ToolContext): Promise<void> {
  if (!spec.autoCheckpoint || spec.dryRun || conversation.state.turn?.checkpointed) return;
  const number = conversation.transcript.entries.filter(({ type }) => type === 'checkpoint').length + 1;
  const name = `${spec.id}-${number}`;
  const subject = oneLine(`Before ${call.name} ${targetOf(call.input)}`, 72);
  let leftOut: string[] = [];
  if (spec.changeLog?.repository !== null) {
    const git = new Git(spec.bounds.checkout);
    const commit = await snapshotFiles(git, { session: spec.id, entries: at }, subject);
    await git.run(['update-ref', CHECKPOINT_REFS + name, commit]);
    leftOut = await leftOutOf(git, commit);
  }
  const log = openRequestLog(conversation);
  log?.addCheckpoint({
    kind: 'auto',
    name,
    subject,
    entries: at,
    secretFiles: saveSecretFiles(log, leftOut),
  });
  conversation.add({ type: 'checkpoint', name });
}
