import { startGitHub as startStandIn } from '../../demo/github/index.js';
import { problemsWith } from './github-description/index.js';

export { TOKEN } from '../../demo/github/index.js';

/**
 * Starts the stand-in of demo/github/ for the project's `origin`, or for the bare repository at `repository`. Its
 * `close` throws if any request or answer differed from GitHub's own description. `github.onRequest`, if set, is
 * awaited after each request has taken effect and before it is answered.
 */
export async function startGitHub(
  project,
  { repository = project.git('remote', 'get-url', 'origin'), ci } = {},
) {
  const github = await startStandIn({
    repository,
    ci,
    env: { ...project.sandbox.env, NOTES: project.notes },
  });
  const problems = new Set();
  github.server.beforeAnswer = async (request, answer) => {
    for (const problem of problemsWith(request, answer)) problems.add(problem);
    await github.onRequest?.(`${request.method} ${request.url.pathname}`);
  };
  const { close } = github;
  github.close = async () => {
    await close();
    if (problems.size > 0) throw new Error(`GitHub's description differs:\n${[...problems].join('\n')}`);
  };
  return github;
}

/** Gives the project a bare repository as a remote, at a path that ends in `name`. Returns a way to run git there. */
export function addRemote(project, { remote = 'origin', name = 'me/app', empty = false } = {}) {
  const path = `${project.dir}.remote/${name}.git`;
  project.git('init', '--quiet', '--bare', path);
  project.git('remote', 'add', remote, path);
  if (!empty) project.git('push', '--quiet', remote, 'main');
  return Object.assign((...args) => project.git('--git-dir', path, ...args), { path });
}
