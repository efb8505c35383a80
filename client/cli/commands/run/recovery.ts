import { UserError } from '../../../api/errors.ts';
import { REMEDIES, whereIs } from '../../../api/format/details.ts';
import { listed, oneLine, plural, shellQuote } from '../../../api/format/index.ts';
import { splitTask } from '../../../api/plan/split.ts';
import * as recovery from '../../../api/run/recovery.ts';
import type { Diagnosis } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { statusMark } from '../../output/status-lines.ts';
import { labelled, paint, plain, print, printJson, say } from '../../output/terminal.ts';
import { report, reportWork } from './steer.ts';

const NONE = 'No task is set aside.';
const words = (name: string): string => name.replaceAll('_', ' ');

export async function list(globals: GlobalOptions): Promise<undefined> {
  const entries = await recovery.listDeadLetters(checkoutOf(globals));
  if (globals.json) return void printJson({ entries });
  if (entries.length === 0) print(NONE);
  for (const { taskId, title, status, attempts, cause, diagnosis, next } of entries) {
    print(
      `${statusMark(status)} ${paint('bold', taskId)} ${oneLine(title, 100)} ${paint('dim', `(${plural(attempts, 'attempt')})`)}`,
      ...[cause, diagnosis?.summary].flatMap((line) => (line ? `  ${oneLine(line, 500)}` : [])),
      paint('dim', `  ${next}`),
    );
  }
  return undefined;
}

function diagnosisLines({
  category,
  confidence,
  summary,
  guidance,
  question,
  clarification,
  parts,
}: Diagnosis): string[] {
  return labelled([
    ['Diagnosis', `${words(category)} (${confidence} confidence): ${summary}`],
    ['Guidance', guidance],
    ['Question', question],
    ['Clarify', clarification],
    ...parts.map(
      ({ title, notes }, index) => [`Part ${index + 1}`, notes ? `${title}: ${notes}` : title] as const,
    ),
  ]);
}

export async function show(globals: GlobalOptions, name: string): Promise<undefined> {
  const letter = await recovery.findDeadLetter(checkoutOf(globals), name);
  if (globals.json) return void printJson(letter);
  const { taskId, title, status, cause, history, diagnosis, diagnosisFailure, remediesTried, proposal, ref } =
    letter;
  const id = shellQuote(taskId);
  print(
    `${statusMark(status)} ${paint('bold', taskId)} ${plain(title)}`,
    ...labelled([
      ['Cause', cause],
      ...history.map(
        (tried) => [`Attempt ${tried.attempt}`, `${words(tried.class)}: ${tried.reason}`] as const,
      ),
    ]),
    ...(diagnosis ? diagnosisLines(diagnosis) : []),
    ...labelled([
      ['Diagnosis', diagnosisFailure && `none for the last attempt, because ${diagnosisFailure}`],
      ['Tried', remediesTried.map((remedy) => REMEDIES[remedy]).join('; ')],
      ['Proposal', proposal && `${REMEDIES[proposal]}: ralph approve ${id}`],
      [
        'Approve',
        letter.approvable && `ralph approve ${id} lands ${letter.approvable}, without a reviewer's approval`,
      ],
      ['Work', ref && `git show ${ref}`],
      ['Output', `ralph logs ${id}`],
      ['Try again', `ralph requeue ${id} --hint "…"`],
    ]),
  );
  return undefined;
}

export async function requeue(
  globals: GlobalOptions,
  name: string | undefined,
  { all = false, hint }: { all?: boolean; hint?: string },
): Promise<undefined> {
  if (all === (name !== undefined))
    throw new UserError(
      'Requeue takes either a task or --all.',
      'See `ralph dead-letter list` for the tasks.',
    );
  const ids = await recovery.requeue(checkoutOf(globals), say, name, hint);
  if (ids.length === 0) return report(globals, NONE);
  return reportWork(globals, `${listed(ids)} ${ids.length === 1 ? 'is' : 'are'} back in the queue.`);
}

export async function approve(globals: GlobalOptions, name: string | undefined): Promise<undefined> {
  return reportWork(globals, `Approved ${await recovery.approve(checkoutOf(globals), say, name)}.`);
}

export async function recover(globals: GlobalOptions, name: string): Promise<undefined> {
  return reportWork(globals, `Recovering ${await recovery.recover(checkoutOf(globals), say, name)}.`);
}

export async function diagnose(globals: GlobalOptions, name: string, { again = false }): Promise<undefined> {
  const found = await recovery.diagnose(checkoutOf(globals), say, name, again);
  if (globals.json) return void printJson(found);
  print(
    ...diagnosisLines(found.diagnosis),
    ...labelled([['Remedy', found.remedy && REMEDIES[found.remedy]]]),
  );
  return undefined;
}

export async function split(
  globals: GlobalOptions,
  name: string,
  titles: string[],
  { plan }: { plan?: string },
): Promise<undefined> {
  const parts = await splitTask({ cwd: globals.cwd, plan }, say, name, titles);
  if (globals.json) printJson({ parts });
  else print(...parts.map((part) => plain(`Added ${part.id} ${whereIs(part)}: ${part.title}`)));
  return undefined;
}
