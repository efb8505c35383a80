import type { Client } from '@temporalio/client';
import { CANDIDATES } from '../../activities/remote/candidates.ts';
import type { HostedBranch, HostedRuns } from '../../activities/remote/runs.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { type InterruptedAgent, stateForRestart } from '../../domain/run/upgrade/restart.ts';
import { START_REFS } from '../../workspace/remote/run-manifest.ts';
import { SYNC_BATCH_REFS } from '../../workspace/remote/sync-batch.ts';
import { unpackWork, WORK_IN_PROGRESS } from '../../workspace/remote/work-in-progress.ts';
import { canRestartFrom, hasOldFormat, OldWorkflow } from './old-workflow.ts';

/**
 * Restarts the repository's runs that an earlier version of ralph left open, and returns their workflow ids.
 * This writes nothing to the remote, so several hosts can do it at the same time.
 */
export async function migrateTeamRuns(client: Client, runs: HostedRuns): Promise<string[]> {
  const { repository } = runs;
  const query = `TaskQueue = '${repository.queue}' AND ExecutionStatus = 'Running' AND WorkflowType IN ('loop', 'pipeline')`;
  const migrated: string[] = [];
  for await (const listed of client.workflow.list({ query })) {
    const { workflowId } = listed;
    const branchId = repository.branchIdIn(workflowId);
    const isRun = workflowId === repository.workflowId(branchId);
    const old = isRun && hasOldFormat(listed) && (await OldWorkflow.find(client, workflowId));
    if (!old) continue;
    await runs.withBranch(branchId, (branch) => restartRun(old, branch));
    migrated.push(workflowId);
  }
  return migrated;
}

/** The interrupted attempts continue from the work that their hosts last pushed. */
async function restartRun(old: OldWorkflow, { clone, inbox }: HostedBranch): Promise<void> {
  const rechecks = await old.rechecks();
  await clone.fetch([SYNC_BATCH_REFS, START_REFS, WORK_IN_PROGRESS, CANDIDATES]);
  await inbox.unpack();
  const snapshot = inbox.latest()?.snapshot;
  if (!canRestartFrom(snapshot)) return old.terminate();

  const interrupted: InterruptedAgent[] = [];
  for (const agent of snapshot.state.active) {
    const { runId, sequence } = agent.key;
    const usage = await unpackWork(clone, agent.key);
    const hasCandidate = (await clone.known(CANDIDATES, runId, String(sequence))).size > 0;
    let recheck = rechecks.get(sequence) ?? null;
    if (hasCandidate && recheck?.why !== 'approved') recheck = { why: 'finished' };
    // Pushed work without a candidate comes from a builder that had not finished.
    else if (usage && !hasCandidate) recheck = null;
    interrupted.push({ agent, usage: usage ?? NO_USAGE, recheck });
  }
  await old.restartRun(stateForRestart(snapshot.state, interrupted, snapshot.updatedAt), snapshot);
}
