import { issueJson } from './issues.js';
import { paged } from './server.js';
import { each, repositoryJson, timestamp, urls, userJson } from './shapes.js';

const labelOf = (repository, branch) => `${repository.split('/')[0]}:${branch}`;

function listedJson(github, pull) {
  const side = (name, ref, sha) => ({
    label: labelOf(name, ref),
    ref,
    sha,
    repo: repositoryJson(github, name),
    user: userJson(name.split('/')[0]),
  });
  return {
    ...issueJson(pull),
    ...urls(pull.url, 'commits diff issue patch review_comment review_comments statuses'),
    _links: each('comments commits statuses html issue review_comments review_comment self', {
      href: pull.url,
    }),
    labels: [],
    head: side(pull.from, pull.head, pull.sha),
    base: side(github.name, pull.base, pull.baseSha),
    draft: pull.draft,
    merged_at: timestamp(pull.mergedAt),
    // Before the merge, GitHub gives the id of a trial merge here.
    merge_commit_sha: pull.mergeCommit ?? '0'.repeat(40),
    auto_merge: null,
  };
}

const fullJson = (github, pull, state = 'unknown') => ({
  ...listedJson(github, pull),
  ...each('additions deletions changed_files commits review_comments', 0),
  mergeable: state === 'unknown' ? null : state !== 'dirty',
  mergeable_state: state,
  merged: pull.mergedAt !== null,
  merged_by: null,
  maintainer_can_modify: false,
});

export function pullRoutes(github) {
  const { pulls } = github;
  return {
    'GET ~/pulls'(request) {
      const { state = 'open', head } = Object.fromEntries(request.url.searchParams);
      const listed = pulls.all
        .filter(
          (pull) => [pull.state, 'all'].includes(state) && (!head || head === labelOf(pull.from, pull.head)),
        )
        .reverse();
      return paged(request, listed, (page) => page.map((pull) => listedJson(github, pull)));
    },
    'POST ~/pulls': ({ body }) => ({
      status: 201,
      body: fullJson(github, pulls.add({ ...body, by: github.viewer ?? 'github-actions[bot]' })),
    }),
    'GET ~/pulls/:number': (_, number) => ({
      body: fullJson(github, pulls.get(number), pulls.mergeableState(pulls.get(number))),
    }),
    'PATCH ~/pulls/:number': ({ body }, number) => ({
      body: fullJson(github, Object.assign(pulls.get(number), body)),
    }),
    'PUT ~/pulls/:number/merge': ({ body: { sha, merge_method: method = 'merge' } }, number) => ({
      body: {
        sha: pulls.merge(number, { method, sha }),
        merged: true,
        message: 'Pull Request successfully merged',
      },
    }),
  };
}
