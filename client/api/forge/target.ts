// Where a command's backlog or pull request is worked on: on this machine, or on a team's workers.
import type { PollingWorkflows } from '../../../activities/forge/backend.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { openCheckout } from '../context.ts';
import type { Say } from '../run/runtime.ts';

export interface ForgeTarget {
  cwd: string;
  /** Selects a team's workers. */
  remote?: { url?: string } | false;
}

/** Where the pull request of this checkout's pipeline is followed. The checkout may be the local copy of a team's run. */
export function forgeTargetOf(checkout: Checkout): ForgeTarget {
  const url = remoteViewFile(checkout.main).read()?.url;
  return { cwd: checkout.root, remote: url !== undefined && { url } };
}

export async function withWorkflows<Result>(
  { cwd, remote }: ForgeTarget,
  say: Say,
  work: (workflows: PollingWorkflows) => Promise<Result>,
): Promise<Result> {
  if (!remote)
    return work(new (await import('./local-workflows.ts')).LocalWorkflows(openCheckout(cwd).main, say));
  const [{ noWorkersError, repositoryAround, withCluster }, { TeamWorkflows }] = await Promise.all([
    import('../remote/cluster.ts'),
    import('./team-workflows.ts'),
  ]);
  const repository = await repositoryAround(cwd, remote.url);
  return withCluster(repository, async (client) => {
    const noWorkers = await noWorkersError(client, repository);
    if (noWorkers) throw noWorkers;
    return work(new TeamWorkflows(repository, client));
  });
}
