// A followed pull request in words, for terminals, pages and ralph's comments.
import type { RepairResult } from '../pipeline/repair.ts';
import { escapeMarkdown, oneLine } from '../text.ts';
import type { FollowState, Need } from './state.ts';

/**
 * Escapes text from an agent, a log or a person for a comment, so that it has no formatting and mentions
 * nobody.
 */
export function inComment(text: string): string {
  // A short code span is shown as it is, so it needs no escaping.
  const parts = oneLine(text, 2000).split(/((?<!`)`[^`]{1,200}`(?!`))/);
  return parts
    .map((part, index) => (index % 2 ? part : escapeMarkdown(part).replace(/@(?=\w)/g, '@\u2060')))
    .join('');
}

const ACTIVITIES: Record<FollowState['activity'], string> = {
  starting: 'Reading the pull request.',
  awaiting_ci: 'Waiting for CI.',
  awaiting_base: 'Waiting for the CI of the base branch, before merging that branch in.',
  merging: 'Merging it.',
  rerunning: 'Running the failed checks again.',
  gathering_comments: 'Gathering new comments.',
  repairing_ci: 'Repairing the CI failure.',
  answering: 'Answering comments.',
  merging_base: 'Merging the base branch, and checking the result.',
  awaiting_budget: "Waiting for tomorrow's budget.",
  awaiting_rules: "CI is green. Waiting for the repository's rules to be met, such as an approval.",
  awaiting_merge: 'CI is green. Waiting for comments, or for a person to merge it.',
  needs_person: 'It needs a person.',
};

const STAGES = {
  watching: 'Merged. Watching the CI of the base branch.',
  merged: 'Merged.',
  closed: 'Closed without a merge.',
  stopped: 'No longer followed.',
};

export function describeFollow({ number, stage, activity, need }: FollowState): string {
  if (need && (stage === 'open' || stage === 'reverted')) return describeNeed(need, number);
  return stage === 'open' || stage === 'reverted' ? ACTIVITIES[activity] : STAGES[stage];
}

export function describeNeed({ code, detail }: Need, pull: number): string {
  const again = `\`ralph pipeline follow ${pull}\``;
  const sentence = detail.replace(/\.?$/, '.');
  const texts: Record<Need['code'], string> = {
    no_checks:
      'No CI check has reported on the latest commit, and ralph does not count that as green. Make CI run on it, or merge it yourself.',
    ci_stuck: `These checks have not run to their end: ${sentence} Run them again.`,
    ci_approval: `These checks wait for a person's approval: ${sentence}`,
    base_fails: `These checks fail on the base branch, so ralph does not repair them here: ${sentence} Fix the base branch, and ralph will merge it in.`,
    ci_unrepaired: `ralph could not repair these checks: ${sentence} Push a fix, or say in a comment how to fix it.`,
    ci_rounds: `These checks fail, and ralph has used its rounds of repair: ${sentence} Push a fix, or run ${again} for more rounds.`,
    review_rounds: `ralph has answered ${detail} rounds of comments, which is its limit. Answer the new ones yourself, or run ${again} for more rounds.`,
    merge_failed: `ralph could not merge the base branch into this one. ${sentence} Merge it yourself and push, or run ${again} to try again.`,
    conflict_rounds: `ralph has resolved conflicts with the base branch ${detail} times, which is its limit. Merge the base yourself and push, or run ${again} for more rounds.`,
    budget: `The budget of this pull request is spent, and there is work left. Run ${again} with a higher --max-cost, --max-tokens or --max-time.`,
    run_stopped: `ralph's work on this pull request stopped. ${sentence} ralph tries again in an hour, or when you run ${again}.`,
    open_comment: `A comment is still open after ralph's reply: ${detail} Answer ralph, approve the pull request, or merge it yourself.`,
    merge_refused: `The merge was refused: ${sentence} ralph keeps trying, or you can merge it yourself.`,
    reverted: `After this merge, checks fail on the base branch that did not fail before. ralph opened a revert for you to review: ${detail}`,
    revert_failed: `After this merge, checks fail on the base branch that did not fail before, and ralph could not revert it: ${sentence} Fix the base branch.`,
  };
  return texts[code];
}

/** These details are URLs that the forge gave. Any other detail may hold an agent's words or a check's name. */
const LINKS: Need['code'][] = ['open_comment', 'reverted'];

export function needComment(need: Need, pull: number): string {
  const detail = LINKS.includes(need.code) ? need.detail : inComment(need.detail);
  return `**ralph needs a person.** ${describeNeed({ ...need, detail }, pull)}`;
}

/** `url` links to the comment, for a reply that is not in its thread. */
export function replyText(
  { outcome, commit, detail }: RepairResult['tasks'][number],
  url: string | null,
): string {
  const words = inComment(detail);
  const texts = {
    committed: `Done in ${commit}: ${words}`,
    declined: `No change made. ${words}`,
    question: `A question before making a change: ${words}`,
    failed: `No change that passed verification could be made. ${words}`,
  };
  return `**ralph**${url ? `, on [this comment](${url})` : ''}: ${texts[outcome]}`;
}
