// A stand-in for GitHub's API on loopback, with the answers that its documentation gives.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const TOKEN = 'made-up-token-1';

/** `github.trouble` holds what the next requests to open a pull request meet: `[status, headers, created]`. */
export async function startGitHub() {
  const github = { pulls: [], trouble: [], drafts: true };
  const invalid = (message) => [
    422,
    { message: 'Validation Failed', errors: [{ resource: 'PullRequest', code: 'custom', message }] },
  ];

  function create(body) {
    if (github.pulls.some(({ head }) => head === body.head))
      return invalid(`A pull request already exists for me:${body.head}.`);
    if (body.draft && !github.drafts)
      return invalid('Draft pull requests are not supported in this repository.');
    const number = github.pulls.length + 1;
    github.pulls.push({
      ...body,
      number,
      node_id: `PR_${number}`,
      html_url: `https://github.example/me/app/pull/${number}`,
    });
    return [201, github.pulls.at(-1)];
  }

  async function answer({ method, url, headers }, body) {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    if (!headers.authorization?.endsWith(TOKEN)) return [401, { message: 'Bad credentials' }];
    const route = `${method} ${pathname.replace('/repos/me/app', '').replace(/\d+$/, 'N')}`;
    if (route === 'GET /issues/N')
      return pathname.endsWith('/7')
        ? [200, { title: 'Greet', body: 'Say hello.' }]
        : [404, { message: 'Not Found' }];
    if (route === 'GET /pulls') {
      const own = github.pulls.filter(({ head }) => `me:${head}` === searchParams.get('head'));
      const listed = own.filter(
        ({ merged_at }) => (merged_at ? 'closed' : 'open') === searchParams.get('state'),
      );
      return [
        200,
        listed.map((pull) => ({ merged_at: null, ...pull, head: { ref: pull.head, sha: pull.sha } })),
      ];
    }
    if (route === 'PATCH /pulls/N')
      return [200, Object.assign(github.pulls[Number(pathname.split('/').at(-1)) - 1], body)];
    if (route === 'POST /graphql') {
      github.pulls.find(({ node_id }) => node_id === body.variables.id).draft =
        body.query.includes('convertPullRequestToDraft');
      return [200, { data: {} }];
    }
    if (route !== 'POST /pulls') return [404, { message: 'Not Found' }];
    const [status, extra, created] = github.trouble.shift() ?? [];
    const result = !status || created ? create(body) : undefined;
    await github.onCreate?.();
    return status
      ? [status, { message: status === 403 ? 'API rate limit exceeded' : 'Server Error' }, extra]
      : result;
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request, JSON.parse((await text(request)) || '{}'));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const env = { GITHUB_API_URL: `http://127.0.0.1:${server.address().port}`, GITHUB_TOKEN: TOKEN };
  return Object.assign(github, { env, close: () => server.close() });
}

/** Gives the project a bare repository as its origin, at a path that ends in me/app. Returns a way to run git there. */
export function addRemote(project) {
  const remote = `${project.dir}.remote/me/app.git`;
  project.git('init', '--quiet', '--bare', remote);
  project.git('remote', 'add', 'origin', remote);
  project.git('push', '--quiet', 'origin', 'main');
  return (...args) => project.git('--git-dir', remote, ...args);
}
