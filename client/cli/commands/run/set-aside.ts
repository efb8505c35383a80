import { REMEDIES } from '../../../api/format/details.ts';
import { oneLine, plural, shellQuote } from '../../../api/format/index.ts';
import * as recovery from '../../../api/run/recovery.ts';
import { explainSetAside, type SetAsideTask } from '../../../api/set-aside.ts';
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
  for (const { taskId, title, attempts, cause, diagnosis, next } of entries) {
    print(
      `${statusMark('dead_letter')} ${paint('bold', taskId)} ${oneLine(title, 100)} ${paint('dim', `(${plural(attempts, 'attempt')})`)}`,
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
  const task = await explainSetAside(checkoutOf(globals), name);
  if (globals.json) printJson(task);
  else print(...setAsideLines(task));
  return undefined;
}

/** The cause first and the next command last, where a reader looks for them. */
export function setAsideLines(task: SetAsideTask): string[] {
  const { taskId, title, attempts, cause, history, diagnosis, diagnosisFailure, proposal, command } = task;
  const id = shellQuote(taskId);
  const approve = `ralph approve ${id}`;
  const approval = proposal ? `will ${REMEDIES[proposal]}` : "lands the work without a reviewer's approval";
  const others = [
    !command.startsWith('ralph requeue')
      ? `ralph requeue ${id} --hint "…" has an agent try again`
      : task.approvable && `${approve} ${approval}`,
    `ralph task open ${id} gives you a folder with its work, to finish and land with ralph task done ${id}`,
    `ralph task skip ${id} leaves it out`,
  ];
  // A single attempt would only repeat the cause.
  const shown = history.length === 1 && history[0]?.reason === cause ? [] : history;
  return [
    `${statusMark('dead_letter')} ${paint('bold', taskId)} ${plain(title)} ${paint('dim', `(set aside after ${plural(attempts, 'attempt')})`)}`,
    ...labelled([
      ['Cause', cause],
      ['Output', task.output],
      ['Agent', task.lastWords ?? (history.length > 0 ? '(it said nothing)' : null)],
      ...shown.map(
        ({ attempt, reason, repetition }) =>
          [`Attempt ${attempt}`, repetition ? `${reason} (${repetition})` : reason] as const,
      ),
    ]),
    ...(diagnosis ? diagnosisLines(diagnosis) : []),
    ...labelled([
      ['Diagnosis', diagnosisFailure && `none for the last attempt, because ${diagnosisFailure}`],
      ['Tried', task.remediesTried.map((remedy) => REMEDIES[remedy]).join('; ')],
      ['Proposal', command === approve && `approving ${approval}`],
      ['Work', task.ref && `git show ${task.ref}`],
      ['Log', `ralph logs ${id}`],
      ['Options', others.filter(Boolean).join('\n')],
    ]),
    '',
    `Next: ${paint('bold', command)}`,
  ];
}
