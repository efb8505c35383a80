import * as z from 'zod';
import { type Forge, ForgeError } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { hasStatus } from './http/errors.ts';
import { sameName } from './locate.ts';

/** GitHub leaves out the merge settings for a token that may not push. */
const allowed = z.boolean().default(true);
const repositorySchema = z.object({
  full_name: z.string(),
  default_branch: z.string(),
  allow_merge_commit: allowed,
  allow_squash_merge: allowed,
  allow_rebase_merge: allowed,
});

export const readRepository = (api: GitHubApi): Promise<z.infer<typeof repositorySchema>> =>
  api.get(api.repo, repositorySchema);

export const ownerOf = (name: string): string => name.split('/')[0] ?? '';

async function viewer(api: GitHubApi): Promise<string | null> {
  if (!(await api.session()).hasToken)
    throw new ForgeError(`There is no GitHub token for ${api.location.host}`, 'refused');
  const user = await api.orStatus('/user', [403], () => api.get('/user', z.object({ login: z.string() })));
  return typeof user === 'number' ? null : user.login;
}

async function canWrite(api: GitHubApi, login: string): Promise<boolean> {
  if (sameName(login, ownerOf(api.location.upstream.name))) return true;
  if (!(await api.session()).hasToken) return false;
  const path = `${api.repo}/collaborators/${encodeURIComponent(login)}/permission`;
  const answer = await api.orStatus(path, [403, 404], () =>
    api.get(path, z.object({ permission: z.string() })),
  );
  // GitHub shows permissions only to those who may push. A user who works in a fork still trusts themselves.
  if (answer === 403) return sameName(login, (await viewer(api)) ?? '');
  return typeof answer !== 'number' && ['admin', 'maintain', 'write'].includes(answer.permission);
}

async function branchTip(api: GitHubApi, branch: string): Promise<string | null> {
  const path = `${api.repo}/git/ref/heads/${branch.split('/').map(encodeURIComponent).join('/')}`;
  try {
    return (await api.get(path, z.object({ object: z.object({ sha: z.string() }) }))).object.sha;
  } catch (error) {
    // 409 is for a repository with no commit.
    if (!hasStatus(error, 404, 409)) throw error;
    // A repository that the token cannot see also gives 404, and then this throws.
    await readRepository(api);
    return null;
  }
}

export function repositoryMethods(
  api: GitHubApi,
): Pick<Forge, 'viewer' | 'canWrite' | 'defaultBranch' | 'branchTip'> {
  return {
    viewer: () => viewer(api),
    canWrite: (login) => canWrite(api, login),
    defaultBranch: async () => (await readRepository(api)).default_branch,
    branchTip: (branch) => branchTip(api, branch),
  };
}
