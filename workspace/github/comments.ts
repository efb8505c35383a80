import * as z from 'zod';
import type { Comment, Forge } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { author, optionalText, time } from './schemas.ts';

const shared = z.object({ id: z.number(), user: author, body: optionalText, html_url: z.string() });
const conversationSchema = shared.extend({ created_at: time });
const lineSchema = conversationSchema.extend({
  path: z.string(),
  line: z.number().nullish(),
  diff_hunk: optionalText,
  in_reply_to_id: z.number().nullish(),
  pull_request_review_id: z.number().nullish(),
});
const reviewSchema = shared.extend({ state: z.string(), submitted_at: time.nullish() });

const VERDICTS: Record<string, Comment['verdict']> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes_requested',
  DISMISSED: 'dismissed',
};

function commentOf(kind: Comment['kind'], given: z.infer<typeof shared>, createdAt: number): Comment {
  const { id, user, body, html_url } = given;
  return { key: `${kind}-${id}`, kind, id, author: user, body, createdAt, url: html_url };
}

async function reviewComments(api: GitHubApi, number: number): Promise<Comment[]> {
  // Reviews are read first, so that one which is submitted meanwhile is never seen without its comments.
  const reviews = await api.list(`${api.repo}/pulls/${number}/reviews`, z.array(reviewSchema));
  const lines = await api.list(`${api.repo}/pulls/${number}/comments`, z.array(lineSchema));
  // The token's owner can see their own review before they submit it.
  const pending = new Set(reviews.filter(({ state }) => state === 'PENDING').map(({ id }) => id));
  return [
    ...reviews
      .filter(({ id }) => !pending.has(id))
      .map((review) => ({
        ...commentOf('review', review, review.submitted_at ?? 0),
        verdict: VERDICTS[review.state] ?? 'commented',
      })),
    ...lines
      .filter((one) => !pending.has(one.pull_request_review_id ?? 0))
      .map((one) => ({
        ...commentOf('line', one, one.created_at),
        place: {
          path: one.path,
          line: one.line ?? null,
          diff: one.diff_hunk,
          thread: one.in_reply_to_id ?? one.id,
        },
      })),
  ];
}

export function commentMethods(api: GitHubApi): Pick<Forge, 'comments' | 'addComment' | 'editComment'> {
  return {
    async comments(number, of) {
      const conversation = await api.list(
        `${api.repo}/issues/${number}/comments`,
        z.array(conversationSchema),
      );
      return [
        ...conversation.map((one) => commentOf('conversation', one, one.created_at)),
        ...(of === 'pull_request' ? await reviewComments(api, number) : []),
      ].sort((a, b) => a.createdAt - b.createdAt || a.id - b.id);
    },

    async addComment(number, body, thread) {
      const path =
        thread === undefined ? `issues/${number}/comments` : `pulls/${number}/comments/${thread}/replies`;
      await api.write('POST', `${api.repo}/${path}`, { body });
    },

    async editComment(id, body) {
      await api.write('PATCH', `${api.repo}/issues/comments/${id}`, { body });
    },
  };
}
