import type { StampedEvent } from '../../../domain/reporting/events.ts';
import { runLabel, taskLabel } from '../../../domain/reporting/labels.ts';
import { needsPerson, progressOf, type Status, type TaskView } from '../../../domain/reporting/status.ts';
import { proofCounts } from '../../../domain/reporting/text/proof.ts';
import { describeUsage } from '../../../domain/run/spending/usage.ts';
import { listed, oneLine, plural } from '../../../domain/text.ts';
import { eventLines, type Paint } from './events.ts';

const MAX_WAITING_TASKS = 5;

/** Whether a person must read the branch's review to decide whether to publish it. */
function turnsOnReview({ ending, pipeline }: Status): boolean {
  return ending?.reason === 'held' || (ending?.reason === 'approval' && pipeline?.phase === 'approve-push');
}

function taskLines(task: TaskView, paint: Paint): string[] {
  const running = task.status === 'running';
  const note = running ? task.attempts > 1 && `attempt ${task.attempts}` : taskLabel(task);
  const reason = task.reason && oneLine(running ? `before this: ${task.reason}` : task.reason, 200);
  return [
    `${running ? paint('cyan', '▶') : paint('yellow', '!')} ${paint('bold', task.id)} ${oneLine(task.title, 100)}${note ? paint('dim', ` (${note})`) : ''}`,
    ...(reason ? [paint('dim', `  ${reason}`)] : []),
  ];
}

/**
 * What a person who joins a run sees in place of its `earlier` events. A run that has ended gets no summary
 * here, because its closing lines are one.
 */
export function catchUpLines(status: Status, earlier: readonly StampedEvent[], paint: Paint): string[] {
  const warnings = earlier.filter(({ event }) => event === 'warning').length;
  const more = paint(
    'dim',
    `\`ralph logs\` has what happened earlier${warnings > 0 ? `, including ${plural(warnings, 'warning')}` : ''}.`,
  );
  if (status.ending) {
    const review = turnsOnReview(status) && earlier.findLast(({ event }) => event === 'findings');
    return [more, ...(review ? eventLines(review, { paint }) : [])];
  }
  const { done, total } = progressOf(status.tasks);
  const headline = [
    runLabel(status).replace(/^./, (first) => first.toUpperCase()),
    status.pipeline && `phase ${status.pipeline.phase}`,
    total > 0 && `${done}/${total} tasks done${proofCounts(status.tasks)}`,
    describeUsage(status.usage),
  ];
  const waiting = status.tasks.filter(needsPerson);
  const unlisted = waiting.slice(MAX_WAITING_TASKS).map(({ id }) => id);
  const until = status.waitingUntil && new Date(status.waitingUntil).toLocaleString();
  return [
    paint('bold', headline.filter(Boolean).join(' · ')),
    more,
    ...(until ? [paint('yellow', `… waiting until ${until}: ${status.waitingFor}`)] : []),
    ...waiting.slice(0, MAX_WAITING_TASKS).flatMap((task) => taskLines(task, paint)),
    ...(unlisted.length > 0 ? [paint('dim', `! also ${listed(unlisted)}`)] : []),
    ...status.tasks.filter((task) => task.status === 'running').flatMap((task) => taskLines(task, paint)),
  ];
}
