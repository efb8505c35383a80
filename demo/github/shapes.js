// The fields that GitHub's description of its API requires, most of which ralph never reads.
export const WEB = 'https://github.example';
const LONG_AGO = '2020-01-01T00:00:00Z';

export const timestamp = (ms) => (ms ? new Date(ms).toISOString().replace(/\.\d+/, '') : null);

/** Gives each of the names, which are separated by spaces, the same value. */
export const each = (names, value) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));

export const urls = (base, names) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));

export const identity = (id, url) => ({ id, node_id: `N_${id}`, url, html_url: url });

export function userJson(login) {
  const url = `${WEB}/${encodeURIComponent(login)}`;
  return {
    ...identity(1, url),
    ...urls(
      url,
      'avatar events followers following gists organizations received_events repos starred subscriptions',
    ),
    login,
    type: login.endsWith('[bot]') ? 'Bot' : 'User',
    gravatar_id: '',
    site_admin: false,
  };
}

export const profileJson = (login) => ({
  ...userJson(login),
  ...each('bio blog company email hireable location name', null),
  ...each('followers following public_gists public_repos', 0),
  ...each('created_at updated_at', LONG_AGO),
});

export const appJson = (slug) => ({
  ...identity(1, `${WEB}/apps/${slug}`),
  ...each('slug name description', slug),
  ...each('created_at updated_at', LONG_AGO),
  owner: userJson('github'),
  external_url: WEB,
  permissions: {},
  events: [],
});

export function repositoryJson({ name: own, defaultBranch, rules }, name = own) {
  const url = `${WEB}/${name}`;
  return {
    ...identity(name === own ? 1 : 2, url),
    ...urls(
      url,
      `archive assignees blobs branches clone collaborators comments commits compare contents contributors deployments
      downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
      languages merges milestones mirror notifications pulls releases ssh stargazers statuses subscribers subscription
      svn tags teams trees`,
    ),
    ...each('description homepage language license', null),
    ...each('private archived disabled has_downloads has_discussions has_pages has_projects has_wiki', false),
    ...each('forks forks_count network_count open_issues open_issues_count size stargazers_count', 0),
    ...each('subscribers_count watchers watchers_count', 0),
    ...each('created_at updated_at pushed_at', LONG_AGO),
    name: name.split('/')[1],
    full_name: name,
    owner: userJson(name.split('/')[0]),
    fork: name !== own,
    has_issues: true,
    default_branch: defaultBranch,
    allow_merge_commit: rules.methods.includes('merge'),
    allow_squash_merge: rules.methods.includes('squash'),
    allow_rebase_merge: rules.methods.includes('rebase'),
  };
}

/** `author_association` is the same for everyone, because it does not say who may write. */
export const writtenBy = (login, createdAt, updatedAt = createdAt) => ({
  user: userJson(login),
  author_association: 'CONTRIBUTOR',
  created_at: timestamp(createdAt),
  updated_at: timestamp(updatedAt),
});
