import { REMEDIES } from '../../../api/format/details.ts';
import { oneLine, plural, shellQuote } from '../../../api/format/index.ts';
import * as recovery from '../../../api/run/recovery.ts';
import type { Diagnosis } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { statusMark } from '../../output/status-lines.ts';
import { labelled, paint, plain, print, printJson } from '../../output/terminal.ts';

export const NONE = 'No task is set aside.';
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

export function diagnosisLines({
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
