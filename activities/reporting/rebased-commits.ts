import { listLandings } from '../../workspace/git/landings.ts';
import type { Job } from '../context.ts';
import type { SyncRequest, SyncResult } from '../contract.ts';
import { rebaseAndSync } from '../plan/sync/index.ts';

const COMMITS_SEARCHED = 5000;

/** Rebases the run's branch, and gives the ledger the commits that have replaced its own. */
export async function rebaseAndFollow(job: Job, request: SyncRequest): Promise<SyncResult> {
  const { git, ledger } = job.run;
  const result = await rebaseAndSync(job, request);
  ledger.followLandings(await listLandings(git, [result.head, `--max-count=${COMMITS_SEARCHED}`]));
  return result;
}
