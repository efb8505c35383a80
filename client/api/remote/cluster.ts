import type { Client } from '@temporalio/client';
import { UserError } from '../../../domain/errors.ts';
import { externalTarget, type Target } from '../../../worker/engine/target.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch } from '../../../workspace/git/refs.ts';
import { chooseRemote } from '../../../workspace/git/remotes.ts';
import { Repository } from '../../../workspace/remote/repository.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { withClient } from '../run/runtime.ts';

/** Temporal lists a poller for five minutes, but a live worker polls again at least once a minute. */
const POLL_AGE_MS = 90_000;
const WORKFLOW_QUEUE = 1;

export function requireCluster(): Target {
  const target = externalTarget();
  if (target) return target;
  throw new UserError(
    "A team's workers need a Temporal server that they can all reach, and none is configured.",
    'Set TEMPORAL_ADDRESS or TEMPORAL_PROFILE. See `ralph help teams`.',
  );
}

/** @internal */
export function withCluster<Result>(
  { home, key }: Repository,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  return withClient(home, requireCluster(), work, key);
}

/** The team's repository at `url` or, by default, the remote of the clone that contains `cwd`. */
export async function repositoryAround(cwd: string, url: string | undefined): Promise<Repository> {
  if (url !== undefined) return new Repository(new Home(), url);
  const root = repositoryRoot(cwd);
  const git = new Git(root ?? cwd);
  const remote = root && (await chooseRemote(git, null, await currentBranch(git)));
  if (remote) return new Repository(new Home(), await git.run(['remote', 'get-url', '--', remote]));
  throw new UserError(
    root
      ? 'This repository has no remote for the workers to clone it from.'
      : `${cwd} is not in a git repository.`,
    root
      ? 'Add one with `git remote add origin URL`.'
      : 'Go to a clone, or name the repository with --repo URL.',
  );
}

/**
 * Returns an error if no worker is polling the repository's task queue. Returns null if one is, or if this
 * account is not allowed to check.
 * @internal
 */
export async function noWorkersError(client: Client, repository: Repository): Promise<UserError | null> {
  const described = await client.workflowService
    .describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: repository.queue },
      taskQueueType: WORKFLOW_QUEUE,
    })
    .catch(() => undefined);
  const recent = described?.pollers.some(
    ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLL_AGE_MS,
  );
  if (recent !== false) return null;
  return new UserError(
    `No worker is polling for ${repository.name} with this team key, in the namespace ${client.options.namespace}.`,
    'Start one with `ralph worker --repo URL`. If there is one, compare its URL, RALPH_TEAM_KEY and namespace with yours.',
  );
}
