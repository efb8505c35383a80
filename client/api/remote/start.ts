import type { RunOptions } from '../../../domain/run/spec.ts';
import { branchIdOf } from '../../../workspace/remote/repository.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import type { Say } from '../run/runtime.ts';
import { repositoryAround } from './cluster.ts';
import { rememberSource } from './source.ts';
import { submissionOf, submit } from './submit.ts';
import { RemoteRunView, type RunChoice } from './view.ts';

export interface StartedTeamRun {
  /** The local copy of the run, which can be watched like any other checkout. */
  checkout: Checkout;
  branch: string;
  /** True if the branch already had an open run, so that no new run was started. */
  joined: boolean;
  /** The run's settings, as described by the worker that accepted it. */
  summary: string[];
  /** Keeps the local copy up to date until this process exits. */
  keepSynced(): void;
}

/** Starts a run on a team's workers, or joins the run that is open on the same branch. */
export async function startTeamRun(
  options: RunOptions,
  { url, branch }: RunChoice,
  observer: { say: Say; submitted(): void },
): Promise<StartedTeamRun> {
  const repository = await repositoryAround(options.cwd, url);
  const { root } = Checkout.around(repository.home, options.cwd);
  const submission = await submissionOf({ ...options, branch: branch ?? options.branch }, repository);
  const joined = await submit(repository, submission, root, observer.say);
  observer.submitted();

  const view = new RemoteRunView(repository, branchIdOf(submission.options.branch), root);
  view.remember();
  await view.refresh();
  const manifest = view.inbox.latest()?.manifest;
  const { checkout } = view.clone;
  if (!joined) rememberSource(view, root);
  return {
    checkout,
    branch: submission.options.branch,
    joined,
    summary: manifest?.terms ?? [],
    keepSynced: () => void view.keepSynced(),
  };
}
