import { findSession } from '../../../api/agent/sessions.ts';
import { checkpointSession, createCheckpoint, listCheckpoints } from '../../../api/checkpoints/index.ts';
import { revertTo } from '../../../api/checkpoints/revert.ts';
import { openHome } from '../../../api/context.ts';
import { listed, oneLine, shellQuote } from '../../../api/format/index.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson, say } from '../../output/terminal.ts';

export async function create(
  globals: GlobalOptions,
  name: string | undefined,
  flags: { session?: string | true },
): Promise<undefined> {
  const checkout = checkoutOf(globals);
  const session =
    flags.session === undefined
      ? undefined
      : findSession(openHome(), globals.cwd, flags.session === true ? undefined : flags.session);
  const made = await (session ? checkpointSession(session, name) : createCheckpoint(checkout, name));
  const holds = session
    ? `It contains the current files and the session ${session.id}.`
    : 'It does not include uncommitted files.';
  if (globals.json) printJson(made);
  else print(plain(`The checkpoint ${made.name} is ${made.commit.slice(0, 7)}. ${holds}`));
  return undefined;
}

export async function list(globals: GlobalOptions): Promise<undefined> {
  const checkpoints = await listCheckpoints(checkoutOf(globals));
  if (globals.json) return void printJson({ checkpoints });
  if (checkpoints.length === 0)
    print(
      'There are no checkpoints. Every landed task becomes one, or you can run `ralph checkpoint create`.',
    );
  for (const { name, kind, commit, date, subject } of checkpoints) {
    const when = paint('dim', `${commit.slice(0, 7)} ${date.slice(0, 16).replace('T', ' ')}`);
    print(`${when} ${paint(kind === 'named' ? 'cyan' : 'bold', name)} ${oneLine(subject, 100)}`);
  }
  return undefined;
}

export async function revert(
  globals: GlobalOptions,
  name: string,
  flags: { filesOnly?: boolean },
): Promise<undefined> {
  const result = await revertTo(checkoutOf(globals), globals.cwd, say, name, flags);
  if (globals.json) return void printJson(result);
  const done =
    'session' in result
      ? [
          `The files${result.conversation ? ` and the session ${result.session}` : ''} were restored to ${name}.`,
        ]
      : [
          `${result.branch} has the files of ${name} again, in the new commit ${result.commit.slice(0, 7)}.`,
          result.reopened.length > 0 && `Reopened: ${listed(result.reopened)}.`,
          result.restored.length > 0 && `Marked done again: ${listed(result.restored)}.`,
        ];
  const lines = [...done, `Undo it with \`ralph checkpoint revert ${shellQuote(result.saved)}\`.`];
  print(...lines.flatMap((line) => (line ? plain(line) : [])));
  return undefined;
}
