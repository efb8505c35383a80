import { registerProjectSecrets } from '../../workspace/secrets/known.ts';
import { repositoryRoot } from '../../workspace/store/checkout.ts';

export { mask, maskBytes } from '../../workspace/secrets/mask.ts';

/** From now on, `mask` also hides the secrets in the files of the repository that contains `cwd`. */
export function maskSecretsOf(cwd: string): void {
  const root = repositoryRoot(cwd);
  if (root) registerProjectSecrets(root);
}
