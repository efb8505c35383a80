import { describeUsage } from '../run/usage.ts';
import { escapeMarkdown, oneLine } from '../text.ts';
import {
  describeCriterion,
  describeUnfinished,
  proofCounts,
  proofLabels,
  proofWarnings,
} from './proof-text.ts';
import { flakyNote, needsPerson, progressOf, type Status } from './status.ts';

/** Escapes a sentence for Markdown, except for the commands in backticks, so that those can still be pasted. */
export function withCommands(sentence: string, limit = 600): string {
  return oneLine(sentence, limit)
    .split(/((?<!`)`[^`]+`(?!`))/)
    .map((part, index) => (index % 2 === 1 ? part : escapeMarkdown(part)))
    .join('');
}

/**
 * The contents of `.ralph/latest-summary.md`. `ralph report` passes `more` sections, which go before the
 * tasks.
 */
export function summaryMarkdown(status: Status, more: readonly string[] = []): string {
  const text = (value: string): string => escapeMarkdown(oneLine(value, 600));
  const { done, total } = progressOf(status.tasks);
  const stuck = status.tasks.filter(needsPerson).map((task) => {
    const work = task.ref ? ` Its work is under \`${task.ref}\`.` : '';
    const letter = status.deadLetters.find(({ taskId }) => taskId === task.id);
    const advice = [
      task.unfinished && describeUnfinished(task.unfinished),
      letter?.diagnosis && `Diagnosis: ${letter.diagnosis.summary}`,
      letter?.next,
    ];
    const head = `- **${text(task.id)}** ${text(task.title)}: ${withCommands(task.reason ?? 'blocked in the plan')}.${work}`;
    return [head, ...advice.flatMap((line) => (line ? `  - ${withCommands(line)}` : []))].join('\n');
  });
  const rows = status.tasks.map((task) => {
    const labels = proofLabels(task).join('; ');
    return `| ${text(task.id)} | ${text(task.title)} | ${task.status}${labels && ` (${labels})`} | ${task.attempts} |`;
  });
  const proofs = status.tasks
    .filter(({ criteria }) => criteria.length > 0)
    .flatMap(({ id, title, unfinished, criteria }) => [
      `- **${text(id)}** ${text(title)}`,
      ...[...(unfinished ? [describeUnfinished(unfinished)] : []), ...criteria.map(describeCriterion)].map(
        (line) => `  - ${text(line)}`,
      ),
    ]);
  const sections = [
    `# Run ${status.runId}: ${status.state.replace('_', ' ')}`,
    `${done} of ${total} tasks done${proofCounts(status.tasks)} on ${text(status.branch ?? '')}; ${describeUsage(status.usage)}.`,
    status.ending && withCommands(`${status.ending.message} ${status.ending.next}`, 1200),
    status.undelivered && withCommands(status.undelivered),
    ...proofWarnings(status.tasks).map((warning) => `**Note:** ${text(warning)}`),
    text(flakyNote(status) || ''),
    stuck.length > 0 && `## Needs you\n\n${stuck.join('\n')}`,
    ...more,
    ['## Tasks\n', '| Id | Title | Status | Attempts |', '|---|---|---|---|', ...rows].join('\n'),
    proofs.length > 0 && `## What proved each task\n\n${proofs.join('\n')}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
