import { found, paged, Refusal } from './server.js';
import { each, identity, timestamp, urls, userJson, WEB, writtenBy } from './shapes.js';

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)/gi;

/** Issues, and what pull requests have in common with them. `by` is the login of whoever acts. */
export class Issues {
  /** Issues and pull requests, in the order of their numbers. */
  all = [];

  constructor(github) {
    this.github = github;
  }

  /** `blockedBy` and `subIssues` hold numbers, or the URLs of open issues in other repositories. */
  add({ title, body = '', by = 'me', labels = [], at = Date.now(), ...more }) {
    const number = this.all.length + 1;
    const issue = {
      number,
      url: `${WEB}/${this.github.name}/${more.head ? 'pull' : 'issues'}/${number}`,
      title,
      body,
      by,
      state: 'open',
      stateReason: null,
      labels: [],
      events: [],
      revisions: [{ body, at }],
      blockedBy: [],
      subIssues: [],
      createdAt: at,
      updatedAt: at,
      ...more,
    };
    this.all.push(issue);
    for (const label of labels) this.label(number, label, { by, at });
    return issue;
  }

  get(number) {
    const issue = found(this.all[number - 1]);
    if (issue.deleted) throw new Refusal(410, 'This issue was deleted');
    return issue;
  }

  /** GitHub's times are whole seconds. Unless `at` is given, each change gets a later second than the one before. */
  #change(number, { by = 'me', at } = {}, event) {
    const issue = this.get(number);
    issue.updatedAt = at ?? Math.max(Date.now(), issue.updatedAt + 1000);
    if (event) issue.events.push({ id: this.github.nextId(), by, at: issue.updatedAt, ...event });
    return issue;
  }

  label(number, name, options) {
    this.#change(number, options, { event: 'labeled', label: { name, color: 'ededed' } }).labels.push(name);
  }

  unlabel(number, name, options) {
    const issue = this.#change(number, options, { event: 'unlabeled', label: { name, color: 'ededed' } });
    issue.labels = issue.labels.filter((label) => label !== name);
  }

  edit(number, { title, body, ...options }) {
    const rename = title !== undefined && {
      event: 'renamed',
      rename: { from: this.get(number).title, to: title },
    };
    const issue = this.#change(number, options, rename);
    if (body !== undefined) issue.revisions.push({ body, at: issue.updatedAt });
    Object.assign(issue, { title: title ?? issue.title, body: body ?? issue.body });
  }

  close(number, { reason = 'completed', ...options } = {}) {
    Object.assign(this.#change(number, options, { event: 'closed' }), {
      state: 'closed',
      stateReason: reason,
    });
  }

  reopen(number, options) {
    Object.assign(this.#change(number, options, { event: 'reopened' }), {
      state: 'open',
      stateReason: 'reopened',
    });
  }

  /** Closes the issues that follow a closing keyword, as in "Fixes #7". */
  closeThoseNamedIn(text) {
    for (const [, number] of text.matchAll(CLOSING))
      if (this.all[number - 1]?.state === 'open' && !this.all[number - 1].deleted) this.close(number);
  }
}

export const issueJson = (issue) => ({
  ...identity(issue.number, issue.url),
  ...urls(issue.url, 'comments events labels repository'),
  ...writtenBy(issue.by, issue.createdAt, issue.updatedAt),
  ...each('assignee milestone', null),
  number: issue.number,
  title: issue.title,
  body: issue.body || null,
  state: issue.state,
  state_reason: issue.stateReason,
  closed_at: issue.state === 'closed' ? timestamp(issue.updatedAt) : null,
  labels: issue.labels.map((name) => ({ name })),
  locked: false,
  comments: 0,
  ...(issue.head && {
    pull_request: {
      ...urls(issue.url, 'diff html patch'),
      url: issue.url,
      merged_at: timestamp(issue.mergedAt),
    },
  }),
});

const eventJson = ({ id, by, at, ...event }) => ({
  ...identity(id, WEB),
  ...each('commit_id commit_url performed_via_github_app', null),
  ...event,
  actor: userJson(by),
  created_at: timestamp(at),
});

export function issueRoutes({ issues }) {
  const elsewhere = (url) => ({
    ...issues.all[0],
    url,
    number: Number(url.split('/').at(-1)),
    state: 'open',
  });
  const related = (list) => (request, number) =>
    paged(
      request,
      issues
        .get(number)
        [list].map((one) => issueJson(typeof one === 'number' ? issues.get(one) : elsewhere(one))),
    );
  return {
    'GET ~/issues'(request) {
      const { state = 'open', labels, direction } = Object.fromEntries(request.url.searchParams);
      const has = (issue, wanted) =>
        issue.labels.some((label) => label.toLowerCase() === wanted.toLowerCase());
      const listed = issues.all
        .filter((issue) => !issue.deleted && [issue.state, 'all'].includes(state))
        .filter((issue) => !labels || labels.split(',').every((wanted) => has(issue, wanted)))
        .sort((a, b) => a.createdAt - b.createdAt);
      return paged(request, direction === 'asc' ? listed : listed.reverse(), (page) => page.map(issueJson));
    },
    'GET ~/issues/:number': (_, number) => ({ body: issueJson(issues.get(number)) }),
    'PATCH ~/issues/:number'({ body: { state, state_reason: reason } }, number) {
      if (state && state !== issues.get(number).state)
        issues[state === 'open' ? 'reopen' : 'close'](number, { reason });
      return { body: issueJson(issues.get(number)) };
    },
    'GET ~/issues/:number/events': (request, number) =>
      paged(request, issues.get(number).events.map(eventJson)),
    'GET ~/issues/:number/dependencies/blocked_by': related('blockedBy'),
    'GET ~/issues/:number/sub_issues': related('subIssues'),
  };
}
