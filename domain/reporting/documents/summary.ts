import { totalsOf } from '../../ledger/entries.ts';
import { costMarkdown, tableLines } from '../../ledger/markdown.ts';
import { shortCommit, totalsCells } from '../../ledger/text.ts';
import { describeUsage } from '../../run/spending/usage.ts';
import { escapeMarkdown, oneLine, withFullStop } from '../../text.ts';
import { runLabel, taskLabel } from '../labels.ts';
import { flakyNote, needsPerson, progressOf, type Status, type TaskView } from '../status.ts';
import {
  describeCriterion,
  describeUnfinished,
  proofCounts,
  proofLabels,
  proofWarnings,
} from '../text/proof.ts';

/** A part of a document, or nothing. */
export type Section = string | false | null;

export const markdownText = (value: string, limit = 600): string => escapeMarkdown(oneLine(value, limit));
const text = (value: string): string => markdownText(value);

/** Escapes a sentence for Markdown, except for the commands in backticks, so that those can still be pasted. */
export function withCommands(sentence: string, limit = 600): string {
  return oneLine(sentence, limit)
    .split(/((?<!`)`[^`]+`(?!`))/)
    .map((part, index) => (index % 2 === 1 ? part : escapeMarkdown(part)))
    .join('');
}

export const documentOf = (sections: readonly Section[]): string =>
  `${sections.filter(Boolean).join('\n\n')}\n`;

export function listSection(heading: string, items: readonly string[]): Section {
  return items.length > 0 && `## ${heading}\n\n${[...new Set(items)].map((item) => `- ${item}`).join('\n')}`;
}

/** The title, the progress, and why the run stopped. */
export function openingSections(status: Status): Section[] {
  const { done, total } = progressOf(status.tasks);
  return [
    `# Run ${status.runId}: ${runLabel(status)}`,
    `${done} of ${total} tasks done${proofCounts(status.tasks)} on ${text(status.branch ?? '')}; ${describeUsage(status.total.usage)}.`,
    status.ending && withCommands(`${status.ending.message} ${status.ending.next}`, 1200),
  ];
}

/** What the reader must act on or should doubt. `more` are further items, in Markdown. */
export function needsYouSection(status: Status, more: readonly string[] = []): Section {
  const stuck = status.tasks.filter(needsPerson).map((task) => {
    const work = task.ref ? ` Its work is under \`${task.ref}\`.` : '';
    const letter = status.deadLetters.find(({ taskId }) => taskId === task.id);
    const advice = [
      task.unfinished && describeUnfinished(task.unfinished),
      letter?.diagnosis && `Diagnosis: ${letter.diagnosis.summary}`,
      letter?.next,
    ];
    const head = `**${text(task.id)}** ${text(task.title)}: ${withFullStop(withCommands(task.reason ?? taskLabel(task)))}${work}`;
    return [head, ...advice.flatMap((line) => (line ? `  - ${withCommands(line)}` : []))].join('\n');
  });
  const flaky = flakyNote(status);
  return listSection('Needs you', [
    ...stuck,
    ...(status.undelivered ? [withCommands(status.undelivered)] : []),
    ...more,
    ...[...proofWarnings(status.tasks), ...(flaky ? [flaky] : [])].map(text),
  ]);
}

export function tasksSection({ tasks }: Status): Section {
  const rows = tasks.map((task) => {
    const labels = proofLabels(task).join('; ');
    return [
      text(task.id),
      text(task.title),
      `${taskLabel(task)}${labels && ` (${labels})`}`,
      task.attempts > 0 ? String(task.attempts) : '',
      task.commit ? `\`${shortCommit(task.commit)}\`` : '',
      ...totalsCells(totalsOf(task.ledger)),
    ];
  });
  const headings = ['Id', 'Title', 'Status', 'Attempts', 'Commit', 'Cost', 'Tokens', 'Time'];
  return rows.length > 0 && `## Tasks\n\n${tableLines(headings, rows).join('\n')}`;
}

export function costSection({ tasks, otherEntries }: Status): Section {
  const ofTasks = tasks.flatMap(({ ledger }) => ledger);
  return (
    ofTasks.length + otherEntries.length > 0 && `## Cost\n\n${costMarkdown(ofTasks, otherEntries, text)}`
  );
}

export const proofLines = ({ unfinished, criteria }: TaskView): string[] =>
  [...(unfinished ? [describeUnfinished(unfinished)] : []), ...criteria.map(describeCriterion)].map((line) =>
    withCommands(line),
  );

/** The contents of `.ralph/latest-summary.md`. It needs nothing but the status, so it is written at every change. */
export function summaryMarkdown(status: Status): string {
  const proofs = status.tasks
    .filter(({ criteria }) => criteria.length > 0)
    .map((task) => [`**${text(task.id)}** ${text(task.title)}`, ...proofLines(task)].join('\n  - '));
  return documentOf([
    ...openingSections(status),
    needsYouSection(status),
    tasksSection(status),
    listSection('What proved each task', proofs),
    costSection(status),
    'For diffstats, attempts and review findings, run `ralph report`.',
  ]);
}
