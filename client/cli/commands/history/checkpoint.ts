import { findSession } from '../../../api/agent/sessions.ts';
import { checkpointSession, createCheckpoint, listCheckpoints } from '../../../api/checkpoints/index.ts';
import { type RevertOptions, revertTo } from '../../../api/checkpoints/revert.ts';
import { openFolder, openHome } from '../../../api/context.ts';
import { EXIT } from '../../../api/errors.ts';
import { listed, oneLine, shellQuote } from '../../../api/format/index.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { describeSessionRevert } from '../../output/revert.ts';
import { paint, plain, print, printJson, say } from '../../output/terminal.ts';

export async function create(
  globals: GlobalOptions,
  name: string | undefined,
  flags: { session?: string | true },
): Promise<undefined> {
  const session =
    flags.session === undefined
      ? undefined
      : findSession(openHome(), globals.cwd, flags.session === true ? undefined : flags.session);
  const made = await (session
    ? checkpointSession(session, name)
    : createCheckpoint(checkoutOf(globals), name));
  const holds = session
    ? `Reverting to it undoes what the session ${session.id} does from now on.`
    : 'It does not include uncommitted files.';
  if (globals.json) printJson(made);
  else print(plain(`The checkpoint ${made.name} is ${made.commit?.slice(0, 7) ?? 'saved'}. ${holds}`));
  return undefined;
}

export async function list(globals: GlobalOptions): Promise<undefined> {
  const checkpoints = await listCheckpoints(openFolder(globals.cwd));
  if (globals.json) return void printJson({ checkpoints });
  if (checkpoints.length === 0)
    print(
      'There are no checkpoints. Every landed task and every request to `ralph agent` that changes a file makes one, or you can run `ralph checkpoint create`.',
    );
  for (const { name, kind, commit, date, subject } of checkpoints) {
    const when = paint(
      'dim',
      `${(commit ?? '').slice(0, 7).padEnd(7)} ${date.slice(0, 16).replace('T', ' ')}`,
    );
    print(`${when} ${paint(kind === 'landing' ? 'bold' : 'cyan', name)} ${oneLine(subject, 100)}`);
  }
  return undefined;
}

export async function revert(globals: GlobalOptions, name: string, flags: RevertOptions): Promise<number> {
  const result = await revertTo(openFolder(globals.cwd), globals.cwd, say, name, flags);
  if (globals.json) printJson(result);
  else if ('session' in result) print(...describeSessionRevert(result));
  else {
    const lines = [
      `${result.branch} has the files of ${name} again, in the new commit ${result.commit.slice(0, 7)}.`,
      result.reopened.length > 0 && `Reopened: ${listed(result.reopened)}.`,
      result.restored.length > 0 && `Marked done again: ${listed(result.restored)}.`,
      `Undo it with \`ralph checkpoint revert ${shellQuote(result.saved)}\`.`,
    ];
    print(...lines.flatMap((line) => (line ? plain(line) : [])));
  }
  return 'session' in result && result.unrestored.length > 0 ? EXIT.needsPerson : EXIT.done;
}
