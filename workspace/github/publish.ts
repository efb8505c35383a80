import * as z from 'zod';
import { type Forge, ForgeError, type PullRequestFields } from '../../domain/forge/forge.ts';
import { mergedBody } from '../../domain/pipeline/pull-request.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus } from './http/errors.ts';
import { sameName } from './locate.ts';
import { headLabel, type Pull, pullsOf } from './pull-requests.ts';
import { ownerOf } from './repository.ts';

type Published = Awaited<ReturnType<Forge['publish']>>;

const DRAFT_MARK = '[Draft] ';

async function create(api: GitHubApi, wanted: PullRequestFields): Promise<Published> {
  const { upstream, push } = api.location;
  const fromFork = !sameName(upstream.name, push.name) && {
    head: headLabel(api, wanted.head),
    // The owner alone does not identify a fork in the same organisation.
    ...(sameName(ownerOf(upstream.name), ownerOf(push.name)) && { head_repo: push.name }),
  };
  try {
    const created = z.object({ number: z.number(), html_url: z.string() });
    const { number, html_url } = await api.write(
      'POST',
      `${api.repo}/pulls`,
      { ...wanted, ...fromFork },
      created,
    );
    return { number, url: html_url };
  } catch (error) {
    // Some GitHub plans do not allow draft pull requests in private repositories.
    if (wanted.draft && hasStatus(error, 422) && /Draft pull requests are not supported/i.test(error.reason))
      return create(api, { ...wanted, title: DRAFT_MARK + wanted.title, draft: false });
    throw error;
  }
}

async function update(api: GitHubApi, pull: Pull, { body, draft }: PullRequestFields): Promise<Published> {
  const published = { number: pull.number, url: pull.html_url };
  const marked = pull.title.startsWith(DRAFT_MARK);
  await api.write('PATCH', `${api.repo}/pulls/${pull.number}`, {
    body: mergedBody(pull.body, body),
    ...(marked && !draft && { title: pull.title.slice(DRAFT_MARK.length) }),
  });
  if (marked || pull.draft === draft) return published;
  // The REST API cannot change whether a pull request is a draft.
  const mutation = draft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
  try {
    const query = `mutation($id: ID!) { ${mutation}(input: {pullRequestId: $id}) { clientMutationId } }`;
    await api.graphql(query, { id: pull.node_id }, z.unknown());
    return published;
  } catch (error) {
    if (error instanceof ForgeError && error.kind === 'rate_limit') throw error;
    return {
      ...published,
      note: `The pull request could not be marked as ${draft ? 'a draft' : 'ready for review'}.`,
    };
  }
}

async function publish(api: GitHubApi, wanted: PullRequestFields): Promise<Published> {
  const [open] = await pullsOf(api, wanted.head, 'open');
  if (open) return update(api, open, wanted);
  try {
    return await create(api, wanted);
  } catch (error) {
    const exists = hasStatus(error, 422) && /already exists/i.test(error.reason);
    const [openedMeanwhile] = exists ? await pullsOf(api, wanted.head, 'open') : [];
    if (!openedMeanwhile) throw error;
    return update(api, openedMeanwhile, wanted);
  }
}

export function publishMethods(api: GitHubApi): Pick<Forge, 'publish'> {
  return { publish: (wanted) => publish(api, wanted) };
}
