import type { Octokit } from '@octokit/rest';
import * as z from 'zod';
import { messageOf } from '../../domain/errors.ts';
import { mergedBody } from '../../domain/pipeline/pull-request.ts';
import type { GitHubRepository } from '../../workspace/remote/github.ts';

export interface PullRequestFields {
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

const DRAFT_MARK = '[Draft] ';
const pullSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  node_id: z.string().catch(''),
  title: z.string().catch(''),
  body: z.string().catch(''),
  draft: z.boolean().catch(false),
});
type Pull = z.infer<typeof pullSchema>;

/**
 * The URL of the merged pull request whose head was this commit. After a squash merge, git alone cannot show
 * that.
 */
export async function mergedPull(
  github: Octokit,
  { owner, repo }: GitHubRepository,
  branch: string,
  commit: string,
): Promise<string | undefined> {
  const { data } = await github.pulls.list({ owner, repo, head: `${owner}:${branch}`, state: 'closed' });
  return z
    .array(
      z.object({
        html_url: z.string(),
        merged_at: z.string().nullable(),
        head: z.object({ sha: z.string() }),
      }),
    )
    .parse(data)
    .find(({ merged_at, head }) => merged_at !== null && head.sha === commit)?.html_url;
}

/** Opens the branch's pull request, or updates the one that is open. Safe to repeat. */
export async function upsertPull(
  github: Octokit,
  { owner, repo }: GitHubRepository,
  wanted: PullRequestFields,
): Promise<{ url: string; note?: string }> {
  const { head, base, title, body, draft } = wanted;
  const find = async (): Promise<Pull | undefined> =>
    z
      .array(pullSchema)
      .parse((await github.pulls.list({ owner, repo, head: `${owner}:${head}`, state: 'open' })).data)[0];
  const create = async (more: { title: string; draft: boolean }): Promise<{ url: string }> => ({
    url: pullSchema.parse((await github.pulls.create({ owner, repo, head, base, body, ...more })).data)
      .html_url,
  });

  let pull = await find();
  if (!pull) {
    try {
      return await create({ title, draft });
    } catch (error) {
      // Some GitHub plans do not allow draft pull requests in private repositories.
      if (/Draft pull requests are not supported/i.test(messageOf(error)))
        return create({ title: DRAFT_MARK + title, draft: false });
      pull = /already exists/i.test(messageOf(error)) ? await find() : undefined;
      if (!pull) throw error;
    }
  }

  const marked = pull.title.startsWith(DRAFT_MARK);
  const retitled = marked && !draft ? { title: pull.title.slice(DRAFT_MARK.length) } : {};
  await github.pulls.update({
    owner,
    repo,
    pull_number: pull.number,
    body: mergedBody(pull.body, body),
    ...retitled,
  });
  if (marked || pull.draft === draft) return { url: pull.html_url };
  // The REST API cannot change whether a pull request is a draft.
  const mutation = draft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
  const note = await github
    .graphql(`mutation($id: ID!) { ${mutation}(input: {pullRequestId: $id}) { clientMutationId } }`, {
      id: pull.node_id,
    })
    .then(
      () => undefined,
      () => `The pull request could not be marked as ${draft ? 'a draft' : 'ready for review'}.`,
    );
  return { url: pull.html_url, note };
}

const failureSchema = z.object({
  status: z.number(),
  response: z.object({ headers: z.record(z.string(), z.coerce.string()) }).optional(),
});

/**
 * Reads a failed GitHub request. For a rate limit, `waitMs` is how long GitHub's documentation says to wait.
 */
export function readFailure(error: unknown, now: number): { status: number; waitMs?: number } | undefined {
  const { status, response } = failureSchema.safeParse(error).data ?? {};
  if (status === undefined) return undefined;
  const headers = response?.headers ?? {};
  if (status !== 403 && status !== 429) return { status };
  if (headers['retry-after']) return { status, waitMs: Number(headers['retry-after']) * 1000 };
  if (headers['x-ratelimit-remaining'] === '0')
    return { status, waitMs: Number(headers['x-ratelimit-reset']) * 1000 - now };
  return status === 429 || /rate limit/i.test(messageOf(error)) ? { status, waitMs: 60_000 } : { status };
}
