// The one implementation of `Forge`.
import type { Forge } from '../../domain/forge/forge.ts';
import type { ForgeLocation } from '../../domain/forge/location.ts';
import { checkMethods } from './checks.ts';
import { commentMethods } from './comments.ts';
import { GitHubApi } from './http/api.ts';
import { issueMethods } from './issues.ts';
import { logMethods } from './logs.ts';
import { publishMethods } from './publish.ts';
import { pullRequestMethods } from './pull-requests.ts';
import { repositoryMethods } from './repository.ts';

export { locateForge, locateReference } from './locate.ts';
export { parseReference, type Reference } from './reference.ts';
export { findToken, tokenAdvice } from './token.ts';

/** Makes no request, so it can be called in every activity. The token comes from `env`, or else from `gh`. */
export function openForge(location: ForgeLocation, env: NodeJS.ProcessEnv = process.env): Forge {
  const api = new GitHubApi(location, env);
  return {
    ...repositoryMethods(api),
    ...pullRequestMethods(api),
    ...publishMethods(api),
    ...checkMethods(api),
    ...logMethods(api),
    ...commentMethods(api),
    ...issueMethods(api),
  };
}
