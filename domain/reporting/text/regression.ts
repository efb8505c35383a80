import type { FailingChecks, Regression } from '../../regressions/regression.ts';
import { listed, plural } from '../../text.ts';

const short = (commit: string): string => commit.slice(0, 7);

/** A clause that names both tasks and the commit. */
export function describeRegression({ taskId, brokenBy, commit }: Regression): string {
  return `${listed(brokenBy)} broke the check of ${taskId} in commit ${short(commit)}`;
}

export function describeRegressionStatus(
  regression: Regression,
  status: 'found' | 'replaced' | 'reopened',
): string {
  const { taskId, brokenBy } = regression;
  switch (status) {
    case 'found':
      return `${describeRegression(regression)}.`;
    case 'replaced':
      return `${taskId} stays done: the reviewer finds that ${listed(brokenBy)} replaced its behaviour on purpose.`;
    case 'reopened':
      return `${taskId} is open again, and needs a repair.`;
  }
}

export function describeFailingChecks({ total, listed: checks }: FailingChecks): string {
  const sentences = checks.map(({ taskId, cause, commit }) =>
    cause === 'user_commit'
      ? `The check of ${taskId} has failed since commit ${short(commit)}, which ralph did not make.`
      : `The check of ${taskId} fails, and does not pass on the task's own commit ${short(commit)} either.`,
  );
  const more = total - checks.length;
  if (more > 0) sentences.push(`In all, ${plural(total, 'check')} of done tasks fail.`);
  return sentences.join(' ');
}
