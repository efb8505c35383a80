import type { RunOptions } from '../../domain/run/spec.ts';
import { registerProjectSecrets } from '../../workspace/secrets/known.ts';
import { Checkout, realFolder, repositoryRoot } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';

/** The absolute path of a folder, with symlinks resolved. Throws if the path is not a folder. */
export const resolveFolder = (path: string): string => realFolder(path);

/** RALPH_HOME, for the operations that are not about a single checkout. */
export const openHome = (): Home => new Home();

/** The git checkout that contains `cwd`. Views pass it to API operations and do not read it themselves. */
export const openCheckout = (cwd: string): Checkout => Checkout.around(new Home(), cwd);

/** Like `openCheckout`, but a folder that is not in a repository stands for itself. */
export const openFolder = (cwd: string): Checkout => new Checkout(new Home(), repositoryRoot(cwd) ?? cwd);

/**
 * The checkout in which a run with these options records its state. A standalone review, draft or push has
 * separate state, so that it does not disturb the checkout's main run.
 */
export const checkoutForRun = ({ cwd, job }: RunOptions): Checkout =>
  Checkout.around(new Home(), cwd, job && job.kind !== 'pipeline');

/** From now on, `mask` also hides the secrets in the files of the repository that contains `cwd`. */
export function maskSecretsOf(cwd: string): void {
  const root = repositoryRoot(cwd);
  if (root) registerProjectSecrets(root);
}
export { outsideTaskFolder } from '../../workspace/store/task-folders.ts';
