import type { SessionRevertResult } from '../../api/agent/checkpoints.ts';
import { oneLine, plural, shellQuote } from '../../api/format/index.ts';
import { paint, plain } from './terminal.ts';

/** Lists every file that a revert to a session's checkpoint changed, and every file that it could not. */
export function describeSessionRevert(result: SessionRevertResult): string[] {
  const { checkpoint, session, folder, saved, conversation, restored, removed } = result;
  const unrestored = result.unrestored.filter(({ reason }) => reason !== 'committed');
  const commit = result.unrestored.find(({ reason }) => reason === 'committed');
  const command = (name: string): string => `ralph checkpoint revert ${shellQuote(name)}`;
  const changed = restored.length + removed.length;
  const outcome =
    unrestored.length > 0
      ? `The revert to ${checkpoint} is incomplete: ${plural(unrestored.length, 'path')} in ${folder} could not be restored.`
      : changed > 0
        ? `Reverted ${plural(changed, 'file')} in ${folder} to ${checkpoint}.`
        : `No file was touched, because the session has no changes since ${checkpoint} to undo.`;
  const closing = [
    outcome,
    commit && `${commit.message}.`,
    conversation && `The conversation of the session ${session} is back at that point.`,
    unrestored.some(({ reason }) => reason === 'changed') &&
      `To overwrite the changes made outside the session too, run \`${command(checkpoint)} --force\`.`,
    (changed > 0 || conversation) && `Undo it with \`${command(saved)}\`.`,
  ];
  return [
    ...restored.map((path) => `restored  ${oneLine(path, 1000)}`),
    ...removed.map((path) => `removed   ${oneLine(path, 1000)}`),
    ...unrestored.map(({ path, message }) =>
      paint('yellow', `Could not restore ${oneLine(path, 1000)}: ${message}.`),
    ),
    ...closing.flatMap((line) => (line ? plain(line) : [])),
  ];
}
