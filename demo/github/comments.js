import { found, paged, Refusal } from './server.js';
import { each, identity, timestamp, urls, writtenBy } from './shapes.js';

const LONGEST_BODY = 65_536;

function checked(body) {
  if (body.length > LONGEST_BODY)
    throw new Refusal(422, 'Validation Failed', [{ code: 'custom', message: 'Body is too long' }]);
  return body;
}

/** The three kinds of comment: `conversation`, `review` and `line`. `by` is the writer's login. */
export class Comments {
  all = [];

  constructor(github) {
    this.github = github;
  }

  /** The comments on an issue or pull request, oldest first. */
  on(number, kind) {
    return this.all.filter((one) => one.number === Number(number) && (!kind || one.kind === kind));
  }

  #add(kind, number, body, { by = 'maintainer', at = Date.now(), ...more } = {}) {
    const issue = this.github.issues.get(number);
    const id = this.github.nextId();
    const url = `${issue.url}#${kind}-${id}`;
    const comment = {
      id,
      kind,
      number: issue.number,
      url,
      body: checked(body),
      by,
      at,
      commit: issue.sha,
      ...more,
    };
    issue.updatedAt = Math.max(issue.updatedAt, at);
    this.all.push(comment);
    return comment;
  }

  add(number, body, options) {
    return this.#add('conversation', number, body, options);
  }

  /**
   * `state` is APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING. `lines` holds `{ path, line, body }`.
   * Returns the review, and its comments as `lines`.
   */
  review(number, { state = 'COMMENTED', body = '', lines = [], ...options }) {
    const review = this.#add('review', number, body, { state, ...options });
    const add = ({ body, ...place }) =>
      this.#add('line', number, body, { review: review.id, ...place, ...options });
    return Object.assign(review, { lines: lines.map(add) });
  }

  /** Replies to the first comment of a thread. As on GitHub, that also makes an empty review. */
  reply(thread, body, options) {
    const { number, path, line } = found(
      this.all.find((one) => one.id === thread && one.kind === 'line' && !one.thread),
    );
    return this.review(number, { lines: [{ path, line, body, thread }], ...options }).lines[0];
  }
}

const conversationJson = ({ id, url, body, by, at, editedAt }) => ({
  ...identity(id, url),
  ...urls(url, 'issue pull_request'),
  ...writtenBy(by, at, editedAt),
  body,
});

const reviewJson = (review) => ({
  ...conversationJson(review),
  ...(review.state !== 'PENDING' && { submitted_at: timestamp(review.at) }),
  _links: each('html pull_request', { href: review.url }),
  state: review.state,
  commit_id: review.commit,
});

function lineJson({ repository }, comment) {
  const { url, path, line, commit, review, thread } = comment;
  comment.shown ??= repository
    .git(['show', `${commit}:${path}`])
    .split('\n')
    .slice(0, line);
  return {
    ...conversationJson(comment),
    ...each('commit_id original_commit_id', commit),
    _links: each('self html pull_request', { href: url }),
    path,
    line,
    diff_hunk: [`@@ -0,0 +1,${comment.shown.length} @@`, ...comment.shown].join('\n+'),
    pull_request_review_id: review,
    in_reply_to_id: thread,
  };
}

export function commentRoutes(github) {
  const { comments, issues } = github;
  const own = () => ({ by: github.viewer ?? 'github-actions[bot]' });
  const list = (kind, toJson) => (request, number) =>
    paged(request, comments.on(issues.get(number).number, kind), (page) => page.map(toJson));
  return {
    'GET ~/issues/:number/comments': list('conversation', conversationJson),
    'GET ~/pulls/:number/reviews': list('review', reviewJson),
    'GET ~/pulls/:number/comments': list('line', (comment) => lineJson(github, comment)),
    'POST ~/issues/:number/comments': ({ body }, number) => ({
      status: 201,
      body: conversationJson(comments.add(number, body.body, own())),
    }),
    'POST ~/pulls/:number/comments/:id/replies': ({ body }, _, id) => ({
      status: 201,
      body: lineJson(github, comments.reply(Number(id), body.body, own())),
    }),
    'PATCH ~/issues/comments/:id'({ body }, id) {
      const comment = found(comments.all.find((one) => one.id === Number(id) && one.kind === 'conversation'));
      return {
        body: conversationJson(Object.assign(comment, { body: checked(body.body), editedAt: Date.now() })),
      };
    },
  };
}
