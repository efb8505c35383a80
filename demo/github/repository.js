import { found, Refusal } from './server.js';
import { profileJson, repositoryJson, userJson, WEB } from './shapes.js';

export const repositoryRoutes = (github) => ({
  'GET /user'() {
    if (!github.viewer) throw new Refusal(403, 'Resource not accessible by integration');
    return { body: profileJson(github.viewer) };
  },

  'GET ~': () => ({ body: repositoryJson(github) }),

  'GET ~/collaborators/:login/permission'(_, login) {
    if (github.viewer && !github.canWrite(github.viewer))
      throw new Refusal(403, 'Must have push access to view collaborator permission.');
    found(login !== 'ghost');
    const permission = github.users[login] ?? 'read';
    return {
      body: { permission, role_name: permission, user: { ...userJson(login), role_name: permission } },
    };
  },

  'GET ~/git/ref/heads/*'(_, branch) {
    if (github.branches.size === 0) throw new Refusal(409, 'Git Repository is empty.');
    const object = { type: 'commit', sha: found(github.branches.get(branch)), url: WEB };
    return { body: { ref: `refs/heads/${branch}`, node_id: 'REF', url: WEB, object } };
  },
});
