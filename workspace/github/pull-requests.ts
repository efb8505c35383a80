import * as z from 'zod';
import type { Forge, PullRequest } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus } from './http/errors.ts';
import { ownerOf, readRepository } from './repository.ts';
import { author, optionalText } from './schemas.ts';

const pullSchema = z.object({
  number: z.number(),
  node_id: optionalText,
  html_url: z.string(),
  title: optionalText,
  body: optionalText,
  user: author,
  state: optionalText,
  draft: z.boolean().default(false),
  head: z.object({ ref: z.string(), sha: optionalText, repo: z.object({ full_name: z.string() }).nullish() }),
  base: z.object({ ref: z.string() }),
  merged_at: optionalText,
  merge_commit_sha: optionalText,
  mergeable: z.boolean().nullish(),
  mergeable_state: optionalText,
});
export type Pull = z.infer<typeof pullSchema>;

function pullRequestOf(pull: Pull): Omit<PullRequest, 'mergeability'> {
  const { number, title, draft, head } = pull;
  return {
    number,
    url: pull.html_url,
    title,
    author: pull.user,
    state: pull.merged_at ? 'merged' : pull.state === 'closed' ? 'closed' : 'open',
    draft,
    head: { branch: head.ref, commit: head.sha, repository: head.repo?.full_name ?? null },
    baseBranch: pull.base.ref,
    // Before the merge, this field holds a trial merge.
    mergeCommit: (pull.merged_at && pull.merge_commit_sha) || null,
  };
}

function mergeabilityOf({ mergeable, mergeable_state: state, draft }: Pull): PullRequest['mergeability'] {
  if (mergeable === false || state === 'dirty') return 'conflicts';
  if (!mergeable || state === 'unknown') return 'unknown';
  // `unstable` means that a check which the rules do not require has not passed.
  return !draft && ['clean', 'unstable', 'has_hooks'].includes(state) ? 'ready' : 'blocked';
}

/** How GitHub names a branch of the repository that ralph pushes to. */
export const headLabel = ({ location }: GitHubApi, branch: string): string =>
  `${ownerOf(location.push.name)}:${branch}`;

/** Newest first. */
export async function pullsOf(api: GitHubApi, branch: string, state: 'open' | 'all'): Promise<Pull[]> {
  const query = new URLSearchParams({ head: headLabel(api, branch), state });
  const pulls = await api.list(`${api.repo}/pulls?${query}`, z.array(pullSchema));
  return pulls.filter(({ head }) => head.ref === branch).sort((a, b) => b.number - a.number);
}

async function pullRequest(api: GitHubApi, number: number): Promise<PullRequest> {
  const pull = await api.get(`${api.repo}/pulls/${number}`, pullSchema);
  return { ...pullRequestOf(pull), mergeability: mergeabilityOf(pull) };
}

const METHOD_REFUSED = /(?:merge commits|merges|merge method).* not allowed|must not contain merge commits/i;

async function merge(api: GitHubApi, number: number, commit: string): ReturnType<Forge['merge']> {
  const repository = await readRepository(api);
  // A merge commit keeps each task's own commit. A rebase is last, because it leaves no one commit to revert.
  const methods = [
    repository.allow_merge_commit && 'merge',
    repository.allow_squash_merge && 'squash',
    repository.allow_rebase_merge && 'rebase',
  ].filter(Boolean);
  let refused = 'The repository allows no merge method';
  for (const method of methods) {
    try {
      const path = `${api.repo}/pulls/${number}/merge`;
      const merged = z.object({ merged: z.literal(true), sha: z.string() });
      return {
        mergeCommit: (await api.write('PUT', path, { sha: commit, merge_method: method }, merged)).sha,
      };
    } catch (error) {
      if (!hasStatus(error, 403, 404, 405, 409, 422)) throw error;
      refused = error.reason;
      // The rules of a branch can forbid a method that the repository allows.
      if (!METHOD_REFUSED.test(refused)) break;
    }
  }
  // An earlier try may have merged it, and lost the answer.
  const { mergeCommit, head } = await pullRequest(api, number);
  return mergeCommit && head.commit === commit ? { mergeCommit } : { refused };
}

export function pullRequestMethods(api: GitHubApi): Pick<Forge, 'pullRequest' | 'pullRequestsOf' | 'merge'> {
  return {
    pullRequest: (number) => pullRequest(api, number),
    pullRequestsOf: async (branch) => (await pullsOf(api, branch, 'all')).map(pullRequestOf),
    merge: (number, commit) => merge(api, number, commit),
  };
}
