import { listed, oneLine, shellQuote } from '../../../domain/text.ts';
import { createCheckpoint, listCheckpoints, revertTo } from '../../checkpoints.ts';
import { type Common, checkoutOf } from '../options.ts';
import { paint, plain, print, printJson, say } from '../output.ts';

export async function create(common: Common, name: string | undefined): Promise<undefined> {
  const made = await createCheckpoint(checkoutOf(common), name);
  if (common.json) printJson(made);
  else
    print(
      plain(`The checkpoint ${made.name} is ${made.commit.slice(0, 7)}. Uncommitted files are not in it.`),
    );
  return undefined;
}

export async function list(common: Common): Promise<undefined> {
  const checkpoints = await listCheckpoints(checkoutOf(common));
  if (common.json) return void printJson({ checkpoints });
  if (checkpoints.length === 0)
    print('There is no checkpoint. Every landed task is one, and `ralph checkpoint create` makes one.');
  for (const { name, kind, commit, date, subject } of checkpoints) {
    const when = paint('dim', `${commit.slice(0, 7)} ${date.slice(0, 16).replace('T', ' ')}`);
    print(`${when} ${paint(kind === 'named' ? 'cyan' : 'bold', name)} ${oneLine(subject, 100)}`);
  }
  return undefined;
}

export async function revert(common: Common, name: string): Promise<undefined> {
  const result = await revertTo(checkoutOf(common), common.cwd, say, name);
  if (common.json) return void printJson(result);
  const { branch, commit, saved, reopened, restored } = result;
  const lines = [
    `${branch} has the files of ${name} again, as the new commit ${commit.slice(0, 7)}.`,
    reopened.length > 0 && `Reopened: ${listed(reopened)}.`,
    restored.length > 0 && `Done again: ${listed(restored)}.`,
    `Undo it with \`ralph checkpoint revert ${shellQuote(saved)}\`.`,
  ];
  print(...lines.flatMap((line) => (line ? plain(line) : [])));
  return undefined;
}
