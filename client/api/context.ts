import { AsyncLocalStorage } from 'node:async_hooks';
import { UserError } from '../../domain/errors.ts';
import { isSideJob } from '../../domain/pipeline/pipeline.ts';
import { withRunName } from '../../domain/run/name.ts';
import type { RunOptions } from '../../domain/run/spec.ts';
import { listed, oneLine } from '../../domain/text.ts';
import { registerProjectSecrets } from '../../workspace/secrets/known.ts';
import { Checkout, realFolder, repositoryRoot } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';

/** The absolute path of a folder, with symlinks resolved. Throws if the path is not a folder. */
export const resolveFolder = (path: string): string => realFolder(path);

/** RALPH_HOME, for the operations that are not about a single checkout. */
export const openHome = (): Home => new Home();

let nameOfProcess: string | undefined;
const nameOfCall = new AsyncLocalStorage<string>();
const selectedName = (): string | undefined => nameOfCall.getStore() ?? nameOfProcess;

/** Like `selectRun`, but only for the operations that `work` calls. */
export const withSelectedRun = <Result>(name: string, work: () => Result): Result =>
  nameOfCall.run(name, work);

/** From now on, this process's operations act on the named run instead of the main run. This is `--run NAME`. */
export function selectRun(cwd: string, name: string): void {
  const names = Checkout.around(new Home(), cwd).namedRuns.flatMap((run) => run.name ?? []);
  if (!names.includes(name))
    throw new UserError(
      `There is no run ${oneLine(name, 40)} here.`,
      names.length > 0
        ? `The named runs are ${listed(names, 50)}.`
        : 'This checkout has no named run. Leave out --run.',
    );
  nameOfProcess = name;
}

/** Makes the commands that a text advises act on the selected run. */
export const forSelectedRun = (text: string): string => withRunName(text, selectedName());

/** The git checkout that contains `cwd`. Views pass it to API operations and do not read it themselves. */
export function openCheckout(cwd: string): Checkout {
  const checkout = Checkout.around(new Home(), cwd);
  const name = selectedName();
  return name ? checkout.named(name) : checkout;
}

/** Like `openCheckout`, but a folder that is not in a repository stands for itself. */
export const openFolder = (cwd: string): Checkout => new Checkout(new Home(), repositoryRoot(cwd) ?? cwd);

/**
 * The checkout in which a run with these options records its state. A standalone review, draft or push has
 * separate state, so that it does not disturb the checkout's main run.
 */
export function checkoutForRun({ cwd, job, name }: RunOptions): Checkout {
  const checkout = Checkout.around(new Home(), cwd);
  if (job && isSideJob(job.kind)) return checkout.sideJob;
  return name === undefined ? checkout : checkout.named(name);
}

/** From now on, `mask` also hides the secrets in the files of the repository that contains `cwd`. */
export function maskSecretsOf(cwd: string): void {
  const root = repositoryRoot(cwd);
  if (root) registerProjectSecrets(root);
}
export { isRunName, takesRunName } from '../../domain/run/name.ts';
export { outsideTaskFolder } from '../../workspace/store/task-folders.ts';
