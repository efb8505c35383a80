import * as z from 'zod';
import type { Forge, Issue } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus } from './http/errors.ts';
import { issueTextAt, labelling } from './issue-history.ts';
import { sameName } from './locate.ts';
import { readRepository } from './repository.ts';
import { author, optionalText, time } from './schemas.ts';

const issueSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: optionalText,
  user: author,
  state: z.string(),
  state_reason: optionalText,
  pull_request: z.object({ merged_at: optionalText }).nullish(),
  labels: z.array(z.union([z.string(), z.object({ name: optionalText }).transform(({ name }) => name)])),
  created_at: time,
  updated_at: time,
});
type GitHubIssue = z.infer<typeof issueSchema>;

function stateOf({ state, state_reason, pull_request }: GitHubIssue): Issue['state'] {
  if (state === 'open') return 'open';
  const dropped = pull_request
    ? !pull_request.merged_at
    : ['not_planned', 'duplicate'].includes(state_reason);
  return dropped ? 'dropped' : 'completed';
}

function issueOf(given: GitHubIssue): Issue {
  const { number, title, body, labels } = given;
  return {
    number,
    url: given.html_url,
    title,
    body,
    author: given.user,
    state: stateOf(given),
    isPullRequest: !!given.pull_request,
    labels,
    createdAt: given.created_at,
    updatedAt: given.updated_at,
  };
}

/** A repository that has been renamed still answers under its old name, with URLs that have the new one. */
async function isInRepository(api: GitHubApi, { html_url }: GitHubIssue): Promise<boolean> {
  const name = html_url.split('/').slice(-4, -2).join('/');
  return sameName(name, api.location.upstream.name) || sameName(name, (await readRepository(api)).full_name);
}

async function issue(api: GitHubApi, number: number): Promise<Issue | null> {
  try {
    const given = await api.get(`${api.repo}/issues/${number}`, issueSchema);
    return (await isInRepository(api, given)) ? issueOf(given) : null;
  } catch (error) {
    if (!hasStatus(error, 404, 410)) throw error;
    // A repository that the token cannot see also gives 404, and then this throws.
    await readRepository(api);
    return null;
  }
}

async function issuesLabelled(api: GitHubApi, label: string): Promise<Issue[]> {
  // GitHub reads a comma as a separator, so such a label is matched only here.
  const filter = label.includes(',') ? '' : `&labels=${encodeURIComponent(label)}`;
  const path = `${api.repo}/issues?state=open&sort=created&direction=asc${filter}`;
  const issues = (await api.list(path, z.array(issueSchema)))
    .map(issueOf)
    .filter(({ isPullRequest, labels }) => !isPullRequest && labels.some((one) => sameName(one, label)));
  // An issue can be on two pages if the list changed between them.
  return [...new Map(issues.map((one) => [one.number, one])).values()];
}

async function blockers(api: GitHubApi, number: number): ReturnType<Forge['blockers']> {
  const found = new Map<string, Awaited<ReturnType<Forge['blockers']>>[number]>();
  for (const list of ['dependencies/blocked_by', 'sub_issues'])
    for (const one of await api.listIfOffered(`${api.repo}/issues/${number}/${list}`, z.array(issueSchema)))
      found.set(one.html_url, {
        number: (await isInRepository(api, one)) ? one.number : null,
        url: one.html_url,
        state: stateOf(one),
      });
  return [...found.values()];
}

export function issueMethods(
  api: GitHubApi,
): Pick<Forge, 'issue' | 'issuesLabelled' | 'labelling' | 'issueTextAt' | 'blockers' | 'setIssueState'> {
  return {
    issue: (number) => issue(api, number),
    issuesLabelled: (label) => issuesLabelled(api, label),
    labelling: (number, label) => labelling(api, number, label),
    issueTextAt: (one, at) => issueTextAt(api, one, at),
    blockers: (number) => blockers(api, number),
    async setIssueState(number, state) {
      const fields = state === 'open' ? { state } : { state: 'closed', state_reason: state };
      await api.write('PATCH', `${api.repo}/issues/${number}`, fields);
    },
  };
}
