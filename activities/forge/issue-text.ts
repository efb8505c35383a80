import { markerOf } from '../../domain/follow/markers.ts';
import type { FollowState } from '../../domain/follow/state.ts';
import type { Comment, Issue } from '../../domain/forge/forge.ts';
import { isTrusted, visibleText } from '../../domain/forge/trust.ts';
import { digest } from '../../workspace/store/digest.ts';
import { type ForgeContext, trustedComments } from './context.ts';

/** Ticking a box in a task list is no change to what the issue asks for. */
export const digestOfIssue = ({ title, body }: Pick<Issue, 'title' | 'body'>): string =>
  digest(`${title}\n${visibleText(body).replace(/\[x\]/gi, '[ ]').trim()}`, 8);

/** The trusted comments on an issue, without ralph's own. */
export async function discussionOf(context: ForgeContext, issue: number): Promise<Comment[]> {
  const comments = await trustedComments(context, issue, 'issue');
  return comments.filter(({ body }) => !markerOf(body) && visibleText(body).trim() !== '');
}

/** What trusted people have added to the issue, or changed in it, since its pipeline read it. */
async function laterRequests(
  context: ForgeContext,
  { issue: number, issueRead }: FollowState,
): Promise<Comment[]> {
  const issue = number && issueRead && (await context.forge.issue(number));
  if (!issue || !issueRead) return [];
  const comments = (await discussionOf(context, issue.number)).filter(({ id }) => id > issueRead.lastComment);
  const { author, title, body, url, updatedAt } = issue;
  const text = digestOfIssue(issue);
  if (text === issueRead.text || !(await isTrusted(context.forge, author, context.spec.bots)))
    return comments;
  const edit = `I have edited the issue since this work was planned. It now reads:\n\n${title}\n\n${body}`;
  return [
    ...comments,
    { key: `edit-${text}`, kind: 'conversation', id: 0, author, body: edit, createdAt: updatedAt, url },
  ];
}

/** Everything that ralph may answer on a pull request, and its own replies. Oldest first. */
export async function commentsOnPull(context: ForgeContext, state: FollowState): Promise<Comment[]> {
  const all = [
    ...(await trustedComments(context, state.number, 'pull_request')),
    ...(await laterRequests(context, state)),
  ];
  return all.sort((a, b) => a.createdAt - b.createdAt);
}
