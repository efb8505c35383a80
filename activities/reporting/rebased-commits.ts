import { allLandings } from '../../workspace/store/all-landings.ts';
import type { Job } from '../context.ts';
import type { SyncRequest, SyncResult } from '../contract.ts';
import { rebaseAndSync } from '../plan/sync/index.ts';

/** Rebases the run's branch, and updates the ledger with the ids of the rebased commits. */
export async function rebaseAndFollow(job: Job, request: SyncRequest): Promise<SyncResult> {
  const { checkout, ledger } = job.run;
  const result = await rebaseAndSync(job, request);
  ledger.followLandings(await allLandings(checkout, [result.head]));
  return result;
}
