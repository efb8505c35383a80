// Which comments on a pull request ask for an answer, and how they become tasks.
import type { Comment } from '../forge/forge.ts';
import { quotedAsData, visibleText } from '../forge/trust.ts';
import type { Repair } from '../pipeline/repair.ts';
import { oneLine, shorten } from '../text.ts';
import { markerOf } from './markers.ts';

const LONGEST_COMMENT = 20_000;
const DIFF_LINES = 30;
const EARLIER_COMMENTS = 10;

/** The comments that still need an answer. `trusted` are the comments of trusted people, and ralph's own. */
export function openComments(trusted: readonly Comment[], answered: readonly string[]): Comment[] {
  const closed = new Set([
    ...answered,
    ...trusted.flatMap(({ body }) => (markerOf(body)?.kind === 'reply' ? (markerOf(body)?.keys ?? []) : [])),
  ]);
  return trusted.filter(
    ({ key, body, verdict }) =>
      !closed.has(key) &&
      !markerOf(body) &&
      verdict !== 'approved' &&
      verdict !== 'dismissed' &&
      visibleText(body).trim() !== '',
  );
}

export const lastApproval = (trusted: readonly Comment[]): string | null =>
  trusted.findLast(({ verdict }) => verdict === 'approved')?.key ?? null;

/** Whether a reviewer's latest verdict still asks for changes. */
export function changesRequested(trusted: readonly Comment[]): boolean {
  const verdicts = trusted.filter(({ verdict }) => verdict && verdict !== 'commented');
  return [...new Map(verdicts.map(({ author, verdict }) => [author?.login, verdict])).values()].includes(
    'changes_requested',
  );
}

/** The comments that one task and one reply answer: those of a thread on the diff, or a single other comment. */
export interface CommentGroup {
  taskId: string;
  comments: Comment[];
  last: Comment;
}

export function groupComments(comments: readonly Comment[]): CommentGroup[] {
  const groups = new Map<string, CommentGroup>();
  for (const last of comments) {
    const taskId = last.place ? `thread-${last.place.thread}` : last.key;
    groups.set(taskId, { taskId, comments: [...(groups.get(taskId)?.comments ?? []), last], last });
  }
  return [...groups.values()];
}

function quoted({ author, body }: Comment): string {
  const writer = markerOf(body) ? 'ralph' : (author?.login ?? 'Someone');
  return `${writer} wrote:\n\n${quotedAsData(shorten(visibleText(body).trim(), LONGEST_COMMENT))}`;
}

/** The task has the earlier comments too, because a comment may be the answer to a question. */
export function commentTask(
  { taskId, comments, last }: CommentGroup,
  trusted: readonly Comment[],
): Repair['tasks'][number] {
  const { place, author } = last;
  const earlier = trusted
    .slice(0, trusted.indexOf(comments[0] ?? last))
    .filter((other) => other.place?.thread === place?.thread && visibleText(other.body).trim() !== '')
    .slice(-EARLIER_COMMENTS);
  const where = place ? ` on ${oneLine(place.path, 200)}${place.line ? `:${place.line}` : ''}` : '';
  const parts = [
    place &&
      `The comment is about the end of this part of the diff:\n\n${quotedAsData(place.diff.split('\n').slice(-DIFF_LINES).join('\n'))}`,
    earlier.length > 0 && 'Earlier comments, which are only background:',
    ...earlier.map(quoted),
    'What you are to answer:',
    ...comments.map(quoted),
  ];
  return {
    id: taskId,
    kind: 'comment',
    title: `Address ${author?.login ?? 'a reviewer'}'s comment${where}`,
    description: parts.filter(Boolean).join('\n\n'),
  };
}
