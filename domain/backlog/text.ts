// A backlog's issues in words, for terminals, pages and ralph's comment on each issue.
import { inComment } from '../follow/text.ts';
import { describeUsage, isUnknown } from '../run/spending/usage.ts';
import { listed } from '../text.ts';
import type { BacklogInput, BacklogItem, WaitingIssue } from './state.ts';

export const ITEM_LABELS: Record<BacklogItem['stage'], string> = {
  working: 'working',
  queued: 'queued',
  needs_person: 'needs you',
  following: 'in review',
  merged: 'merged',
  ended: 'needs you',
  stopped: 'stopped',
};

export const OVER_BUDGET =
  "This issue's budget is spent. To continue, run `ralph backlog start` with a higher --max-cost, --max-tokens or --max-time.";

export function describeItem({ stage, summary, questions }: BacklogItem): string {
  if (stage === 'working')
    return `${summary.charAt(0).toUpperCase()}${summary.slice(1).replace(/\.?$/, '.')}`;
  if (stage === 'queued')
    return 'The work is paused, and continues when the backlog is running and has room for it.';
  if (stage === 'stopped') return 'The work has been stopped, and is kept.';
  if (stage === 'ended') return `${summary} A new comment on the issue starts the work again.`;
  if (stage !== 'needs_person' || summary === OVER_BUDGET) return summary;
  return questions.length > 0
    ? `The agent asks: ${questions.join(' ')} Answer in a comment on the issue.`
    : `${summary} A comment on the issue, with any advice, continues the work.`;
}

export function describeWaiting(
  { hold, blockers }: Pick<WaitingIssue, 'hold' | 'blockers'>,
  label: string,
): string {
  if (hold === 'blocked') return `Waiting until this is merged: ${listed(blockers)}.`;
  if (hold === 'stuck') return `It waits for ${listed(blockers)}. Remove that blocker from the issue.`;
  if (hold === 'unvetted')
    return `Not taken, because nobody with write permission wrote it or added the label. Remove the label ${label} and add it again.`;
  if (hold === 'edited')
    return `Not taken, because it may have changed since it was labelled. Read it, then remove the label ${label} and add it again.`;
  return 'Ready, and waiting for its turn.';
}

/** One line on the whole backlog. */
export function describeBacklog({ rules, state }: BacklogInput): string {
  const counts = new Map<string, number>();
  for (const { stage } of state.items)
    counts.set(ITEM_LABELS[stage], (counts.get(ITEM_LABELS[stage]) ?? 0) + 1);
  if (state.waitingCount > 0) counts.set('waiting', state.waitingCount);
  const parts = [...counts].map(
    ([label, count]) => `${count} ${label.replace('needs', count === 1 ? 'needs' : 'need')}`,
  );
  return parts.length > 0 ? parts.join(', ') : `no open issue has the label ${rules.label}`;
}

export function progressComment(item: BacklogItem): string {
  const { stage, pull, branch, usage } = item;
  const facts = [
    pull ? `Pull request: ${pull.url}` : `Branch: \`${branch}\``,
    ...(isUnknown(usage) ? [] : [`Spent: ${describeUsage(usage)}`]),
  ];
  const heading = stage === 'needs_person' || stage === 'ended' ? 'needs a person' : ITEM_LABELS[stage];
  return `**ralph: ${heading}**\n\n${inComment(describeItem(item))}\n\n${facts.map((fact) => `- ${fact}`).join('\n')}`;
}
